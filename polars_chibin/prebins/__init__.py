"""From accumulated statistics to pre-bins."""
