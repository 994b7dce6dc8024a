"""Frozen bins on other rows."""
