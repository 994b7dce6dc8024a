"""Pre-bins of numbers and times."""
