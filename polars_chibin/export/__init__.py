"""Bins and cards as JSON and as SQL."""
