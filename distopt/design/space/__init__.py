"""Where the rows support a model: ranges, formulas between inputs, and distance."""
