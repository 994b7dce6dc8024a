"""Bins and cards as SQL that gives what polars gives, or is refused with the cause."""

from polars_chibin.export.sql.writer import Writer

__all__ = ["Writer"]
