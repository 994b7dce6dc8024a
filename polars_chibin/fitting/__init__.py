"""The flow from rows to bins."""
