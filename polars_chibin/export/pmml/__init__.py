"""A card as a PMML 4.4 Scorecard that gives what polars gives, or is refused with the cause."""

from polars_chibin.export.pmml.document import write

__all__ = ["write"]
