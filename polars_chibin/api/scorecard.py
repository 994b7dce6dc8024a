"""The public face of a scorecard."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from polars_chibin import pickles
from polars_chibin.bins import tables
from polars_chibin.bins.expressions import Lookup
from polars_chibin.export import saved
from polars_chibin.export.json_types import typed, typed_list
from polars_chibin.export.sql import Writer
from polars_chibin.export.writing import FilePath
from polars_chibin.scorecard.scaling import Scale
from polars_chibin.views import display

if TYPE_CHECKING:
    from polars_chibin.api.binning import Binning


@dataclass(frozen=True, repr=False)
class Scorecard:
    """Points for every bin, made by `Binning.scorecard`. A higher score means a safer loan.

    Points and scores are Int64, or Float64 if they have decimals.

    Examples
    --------
    >>> loans = cb.datasets.loans(20_000)
    >>> bins = loans.chibin.fit(["age", "region"], target="bad")
    >>> card = bins.scorecard({"age": -1.0, "region": -0.9}, intercept=-2.2)
    >>> loans.select(*card.points(), card.score()).columns
    ['age_points', 'region_points', 'score']
    """

    bins: Binning
    _scale: Scale
    _intercept: float
    _coefficients: Mapping[str, float]
    _units: Mapping[str, tuple[int, ...]]

    def table(self) -> pl.DataFrame:
        """List every bin's points, special, missing and unseen bins included.

        Returns
        -------
        DataFrame
            `feature`, `index`, `bin`, `kind`, `woe`, `coefficient` and `points`.
        """
        return pl.DataFrame(tables.identity(features := self.bins._features.values())).with_columns(
            woe=pl.concat(pl.Series(feature.scores) for feature in features),
            coefficient=pl.col("feature").replace_strict(self._coefficients),
            points=pl.concat(lookup.results for lookup in self._lookups.values()),
        )

    def points(self) -> list[pl.Expr]:
        """Make an expression `<feature>_points` for each feature, such as for decline reasons."""
        return [lookup.on().alias(f"{name}_points") for name, lookup in self._lookups.items()]

    def score(self) -> pl.Expr:
        """Make the expression `score`: exactly the sum of the points that `table` prints."""
        total = pl.sum_horizontal(self.points())
        return (total.round(self._scale.decimals) if self._scale.decimals else total).alias("score")

    def to_sql(self, dialect: str, *, quote_names: bool = True) -> dict[str, str]:
        """Map each `<feature>_points`, and `score`, to SQL. See `Binning.to_sql`."""
        writer, cases, terms = Writer(dialect, quote_names=quote_names), {}, []
        for name, lookup in self._lookups.items():
            branches = writer.branches(lookup.rule)
            cases[f"{name}_points"] = writer.case(branches, lookup.results.to_list())
            terms.append((branches, self._units[name]))
        return cases | {"score": writer.total(terms, self._scale.decimals)}

    def save(self, path: FilePath) -> None:
        """Write the card and its bins as JSON, for `load`."""
        saved.write(path, self._encode())

    def _encode(self) -> bytes:
        section = {
            "intercept": self._intercept,
            **self._scale._asdict(),
            "coefficients": dict(self._coefficients),
            "bin_points": {name: each.results.to_list() for name, each in self._lookups.items()},
        }
        return saved.encode(self.bins._features.values(), scorecard=section)

    @classmethod
    def _load(cls, bins: Binning, section: Any) -> Scorecard:
        """Undo `save`. The saved points stand, whatever this machine's logarithms would give."""
        points, odds, pdo, intercept = (
            float(typed(typed(section, dict)[key], int, float))
            for key in ("points", "odds", "pdo", "intercept")
        )
        scale, betas, units = Scale.of(points, odds, pdo, typed(section["decimals"], int)), {}, {}
        for name, feature in bins._features.items():
            betas[name] = float(typed(typed(section["coefficients"], dict)[name], int, float))
            given = typed_list(typed(section["bin_points"], dict)[name], int, float)
            units[name] = scale.units(np.array(given, float))
            if len(given) != len(feature.rule.kinds) or feature.target.score_name != "woe":
                raise ValueError(f"the points of {name!r} do not fit its bins")
        if not units:
            raise ValueError("a scorecard needs at least one feature")
        return cls(bins, scale, intercept, betas, units)

    @cached_property
    def _lookups(self) -> dict[str, Lookup]:
        features, printed = self.bins._features, self._scale.printed
        return {name: Lookup(features[name].rule, printed(u)) for name, u in self._units.items()}

    def __reduce__(self) -> tuple[Any, ...]:
        return pickles.restore, ("Scorecard", self._encode())

    @classmethod
    def _restore(cls, content: bytes) -> Scorecard:
        from polars_chibin.api.binning import Binning  # which makes cards, so imports this

        return saved.decode(content, lambda f, d: cls._load(Binning._of(f), d["scorecard"]))

    def __repr__(self) -> str:
        return display.text_table(self.table())

    def _repr_html_(self) -> str:
        return display.html_table(self.table())
