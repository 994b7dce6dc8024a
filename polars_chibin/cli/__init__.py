"""The `chibin` command: a thin layer over the library."""
