"""Text tables, charts and reports."""
