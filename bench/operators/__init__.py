"""The benchmark of single operators. Each file but `comparison` holds the rows of one family."""
