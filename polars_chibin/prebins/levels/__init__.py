"""Pre-bins of categories."""
