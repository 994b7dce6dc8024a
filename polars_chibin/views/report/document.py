"""A report, as data. A page and a workbook each lay it out in their own way."""

from collections.abc import Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import polars as pl

from polars_chibin.views.display import Style
from polars_chibin.views.figures import Figure


class Level(IntEnum):
    """A light. Each has a sign and a word, so that it does not depend on its colour."""

    OK = 0
    UNSURE = 1
    WATCH = 2
    ACT = 3

    @property
    def word(self) -> str:
        return ("✓ OK", "? Unsure", "▲ Watch", "✖ Act")[self]

    @property
    def colours(self) -> tuple[str, str]:
        """The ink, and the fill."""
        inks, fills = (
            ("#14532d", "#3d474f", "#5c3d00", "#ffffff"),
            ("#d5efdc", "#e6e9ec", "#ffdf8a", "#b3261e"),
        )
        return inks[self], fills[self]


class Light(NamedTuple):
    level: Level
    value: float | None


class Column(NamedTuple):
    """Cells of text, numbers or lights. None is a blank."""

    title: str
    cells: Sequence[Any]
    style: Style | None = None  # None for text

    @classmethod
    def of(cls, name: str, cells: Sequence[Any], title: str | None = None) -> "Column":
        """Spell cells as suits the measure that `name` is."""
        values = [cell.value if isinstance(cell, Light) else cell for cell in cells]
        is_text = any(isinstance(value, str) for value in values)
        title = _TITLES.get(name, name.replace("_", " ")) if title is None else title
        return cls(title, cells, None if is_text else Style.of(name, values))

    @property
    def lit(self) -> bool:
        return any(isinstance(cell, Light) for cell in self.cells)


class Table(NamedTuple):
    columns: Sequence[Column]
    title: str | None = None
    total: bool = False  # the last row is one
    folded: bool = False  # detail, which a page shows on request and does not print

    @classmethod
    def of(
        cls,
        cells: pl.DataFrame | Mapping[str, Sequence[Any]],
        title: str | None = None,
        **options: bool,
    ) -> "Table":
        """Make a table of the columns that are not all blank."""
        named = cells.to_dict(as_series=False) if isinstance(cells, pl.DataFrame) else cells
        return cls(filled([Column.of(*each) for each in named.items()]), title, **options)


Block: TypeAlias = str | Table | Figure  # text is a paragraph


class Section(NamedTuple):
    title: str
    blocks: Sequence[Block]
    is_feature: bool = False


class Document(NamedTuple):
    title: str
    sections: Sequence[Section]


_TITLES = {name: name.upper() for name in ("auc", "iv", "ks", "psi", "vif", "woe")} | {
    "gini": "Gini",
    "gini_se": "Gini's error",
    "brier": "Brier",
    "p_value": "p-value",
    "calibration_p": "calibration p",
    "n_bins": "bins",
    "iv_before": "IV before",
    "iv_after": "IV after",
}


def filled(columns: Sequence[Column]) -> list[Column]:
    return [each for each in columns if any(cell not in (None, "") for cell in each.cells)]


def rows_to_columns(rows: Sequence[Mapping[str, Any]]) -> dict[str, list[Any]]:
    names = dict.fromkeys(name for row in rows for name in row)
    return {name: [row.get(name) for row in rows] for name in names}
