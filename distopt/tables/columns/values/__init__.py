"""What one column's cells mean: numbers, dates, levels and marks for a missing value."""
