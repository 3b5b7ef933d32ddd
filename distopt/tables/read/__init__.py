"""From a file's bytes, or a DataFrame, to named columns of cells."""
