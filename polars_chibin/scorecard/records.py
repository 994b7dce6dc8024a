"""What a card keeps of how it was made."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.scorecard.selection import p_value
from polars_chibin.validation.scores import Distribution

INTERCEPT = "(intercept)"


class Term(NamedTuple):
    """The intercept or a feature in the regression. One that was fitted elsewhere has no error."""

    coefficient: float
    std_error: float | None = None
    vif: float | None = None


class Verdict(NamedTuple):
    """Whether a candidate is in the card: at which step it came in, or why it did not."""

    feature: str
    step: int | None
    reason: str | None


class Training(NamedTuple):
    """The rows that a card was fitted on."""

    outcome: Outcome
    scores: Distribution
    bins: Mapping[str, tuple[float, ...]]  # the weight of the rows in each
    performance: Mapping[str, float | None]

    def shifted(self, units: int) -> "Training":
        """Move every score, as calibration does. What spoke of probabilities no longer holds."""
        scores = self.scores._replace(units=tuple(each + units for each in self.scores.units))
        stale = ("predicted", "brier", "calibration_p")
        kept = {name: value for name, value in self.performance.items() if name not in stale}
        return self._replace(scores=scores, performance=kept)


def coefficient_table(terms: tuple[Term, ...], features: Mapping[str, Feature]) -> pl.DataFrame:
    rows: list[Any] = []
    for name, (coefficient, error, vif) in zip([INTERCEPT, *features], terms, strict=False):
        z = coefficient / error if error else None
        iv = features[name].gain if rows else None
        rows.append((name, coefficient, error, z, None if z is None else p_value(z), vif, iv))
    numbers = dict.fromkeys(["coefficient", "std_error", "z", "p_value", "vif", "iv"], pl.Float64)
    return pl.DataFrame(rows, schema={"feature": pl.String, **numbers}, orient="row")


def selection_table(verdicts: tuple[Verdict, ...]) -> pl.DataFrame:
    schema = {"feature": pl.String, "keep": pl.Boolean, "step": pl.UInt32, "reason": pl.String}
    rows = [(name, reason is None, step, reason) for name, step, reason in verdicts]
    return pl.DataFrame(rows, schema=schema, orient="row")
