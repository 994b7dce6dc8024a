"""From bins to points."""
