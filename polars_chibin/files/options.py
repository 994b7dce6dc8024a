"""What a user can say about a file, and the error that asks for it."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal, TypedDict

from polars_chibin.errors import ChibinError


class FileOptions(TypedDict, total=False):
    encoding: str | None
    separator: str | None
    sheet: str | None
    names: Sequence[str]
    header: bool
    pad_rows: bool
    multiline_cells: bool
    keep_empty_records: bool
    null: Sequence[str]
    no_default_nulls: bool
    decimal: Literal[".", ","] | None
    date_format: Sequence[str]
    latest_year: Mapping[str, int]
    percent: Literal["points", "fraction"] | None


def several(given: Any) -> list[Any]:
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]


class FileError(ChibinError):
    """A problem that an option settles. `remedy` has a field for each, given its likely values."""

    def __init__(self, problem: str, remedy: str = "", **options: Sequence[Any]) -> None:
        self.problem, self.remedy, self.values = problem, remedy, options
        super().__init__(self.worded(lambda o, values: f"{o}=" + " or ".join(map(repr, values))))
        self.option = next(iter(options), None)

    def worded(self, spell: Callable[[str, Sequence[Any]], str]) -> str:
        return self.problem + self.remedy.format(**{o: spell(o, v) for o, v in self.values.items()})
