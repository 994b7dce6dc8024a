"""The public face of a scorecard."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_chibin.bins import tables
from polars_chibin.bins.expressions import Lookup
from polars_chibin.export import saved as storage
from polars_chibin.export.saved import FilePath
from polars_chibin.export.sql import Writer
from polars_chibin.scorecard.scaling import Card
from polars_chibin.views import display

if TYPE_CHECKING:
    from polars_chibin.api.binning import Binning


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

    def __init__(self, bins: Binning, card: Card) -> None:
        self._bins, self._card = bins, card

    @property
    def bins(self) -> Binning:
        """The bins that the points are for."""
        return self._bins

    def table(self) -> pl.DataFrame:
        """List every bin's points, special, missing and unseen bins included.

        Returns
        -------
        DataFrame
            `feature`, `index`, `bin`, `kind`, `woe`, `coefficient` and `points`.
        """
        card = self._card
        return pl.DataFrame(tables.identity(card.features.values())).with_columns(
            woe=pl.concat(pl.Series(feature.woe) for feature in card.features.values()),
            coefficient=pl.col("feature").replace_strict(card.coefficients),
            points=pl.concat(map(card.points, card.features)),
        )

    def points(self) -> list[pl.Expr]:
        """Make an expression `<feature>_points` for each feature, such as for decline reasons."""
        return [lookup.on().alias(f"{name}_points") for name, lookup in self._lookups.items()]

    def score(self) -> pl.Expr:
        """Make the expression `score`: exactly the sum of the points that `table` prints."""
        total = pl.sum_horizontal(self.points())
        return (total.round(self._card.decimals) if self._card.decimals else total).alias("score")

    def to_sql(self, dialect: str) -> dict[str, str]:
        """Map each `<feature>_points`, and `score`, to SQL. See `Binning.to_sql`."""
        card, writer = self._card, Writer(dialect)
        features = card.features.items()
        trees = {f"{name}_points": writer.case(each, card.points(name)) for name, each in features}
        terms = [writer.case(each, pl.Series(card.units[name])) for name, each in features]
        trees["score"] = writer.total(terms, card.decimals)
        return {name: writer.text(tree) for name, tree in trees.items()}

    def save(self, path: FilePath) -> None:
        """Write the card and its bins as JSON, for `load`."""
        storage.write(path, self._card.features.values(), scorecard=self._card.dump())

    @cached_property
    def _lookups(self) -> dict[str, Lookup]:
        card = self._card
        return {name: Lookup(feature, card.points(name)) for name, feature in card.features.items()}

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Scorecard):
            return NotImplemented
        return (self._bins, self._card.dump()) == (other._bins, other._card.dump())

    def __reduce__(self) -> tuple[Any, ...]:
        return Scorecard, (self._bins, self._card)

    def __repr__(self) -> str:
        return display.text_table(self.table())

    def _repr_html_(self) -> str:
        return display.html_table(self.table())
