"""The rule that assigns a value to its bin. Expressions, labels and SQL all render it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cached_property
from itertools import pairwise, product
from typing import Any, ClassVar, Literal, TypeAlias, TypeVar

from polars_chibin.dtypes import Domain, Value
from polars_chibin.prebins.settings import Missing, Special, Unseen

Kind: TypeAlias = Literal["regular", "special", "missing", "unseen"]
_C = TypeVar("_C")


@dataclass(frozen=True)
class Between:
    """An interval. An end that is None reaches to infinity."""

    low: Decimal | None
    high: Decimal | None
    kind: ClassVar[Kind] = "regular"

    def join(self, other: Between) -> Between:
        if other.low != self.high:
            raise ValueError("only neighbouring intervals can be merged")
        return Between(self.low, other.high)


@dataclass(frozen=True)
class Among:
    """A group of levels, or of special values."""

    values: tuple[Value, ...]
    kind: Kind = "regular"
    name: str | None = None

    def join(self, other: Among) -> Among:
        return replace(self, values=self.values + other.values)


@dataclass(frozen=True)
class IsMissing:
    kind: ClassVar[Kind] = "missing"


@dataclass(frozen=True)
class IsUnseen:
    """A level that no group names."""

    kind: ClassVar[Kind] = "unseen"


Condition: TypeAlias = Between | Among | IsMissing | IsUnseen


@dataclass(frozen=True)
class Rule:
    """Conditions on a column, of which each value meets one, and the bin that each leads to.

    They are listed as tables show them: intervals or groups of levels, special values, missing,
    and for levels unseen. Each has a bin of its own, until a special or missing one joins another.
    """

    column: str
    domain: Domain
    conditions: tuple[Condition, ...]
    bins: tuple[int, ...]
    right_closed: bool
    order: tuple[Value, ...] | None  # of ordinal levels
    missing: Missing
    unseen: Unseen

    @classmethod
    def of(
        cls,
        specials: Iterable[Special],
        cuts: Sequence[Decimal] = (),
        groups: Iterable[Iterable[Value]] | None = None,
        **fields: Any,
    ) -> Rule:
        """List the conditions of `cuts` or else of `groups`, each with a bin of its own."""
        others = [*(Among(values, "special", name) for name, values in specials), IsMissing()]
        conditions: tuple[Any, ...]
        if groups is None:
            conditions = (*(Between(*ends) for ends in pairwise([None, *cuts, None])), *others)
        else:
            conditions = (*(Among(tuple(group)) for group in groups), *others, IsUnseen())
        return cls(conditions=conditions, bins=tuple(range(len(conditions))), **fields)

    @property
    def name(self) -> str:
        return self.column

    @property
    def axes(self) -> tuple[Rule, ...]:
        return (self,)

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def categorical(self) -> bool:
        return self.conditions[-1].kind == "unseen"

    @property
    def ordered(self) -> bool:
        """Whether the regular bins follow the column's own order, as a trend needs."""
        return not self.categorical or self.order == tuple(v for each in self.groups for v in each)

    def of_kind(self, *kinds: Kind) -> list[tuple[Any, int]]:
        """List the conditions of each kind in turn, with their bins."""
        pairs = list(zip(self.conditions, self.bins, strict=True))
        return [pair for kind in kinds for pair in pairs if pair[0].kind == kind]

    def in_matching_order(self) -> list[tuple[Any, int]]:
        """List conditions and bins so that the first to hold decides. The last always holds."""
        return self.of_kind("missing", "special", "regular", "unseen")

    @cached_property
    def by_bin(self) -> list[list[Condition]]:
        """The conditions of each bin."""
        return _by_bin(self.conditions, self.bins)

    @cached_property
    def kinds(self) -> list[Kind]:
        """The kind of each bin."""
        return [conditions[0].kind for conditions in self.by_bin]

    @cached_property
    def regular(self) -> int:
        """The number of regular bins."""
        return self.kinds.count("regular")

    @property
    def missing_place(self) -> int:
        """The place of the missing condition."""
        return self.conditions.index(IsMissing())

    @property
    def riskiest_missing(self) -> int | None:
        """The missing bin, if it takes the score of the riskiest regular one."""
        takes = self.missing == "riskiest" and "missing" in self.kinds and self.regular
        return self.kinds.index("missing") if takes else None

    @property
    def cuts(self) -> list[Decimal]:
        return [each.high for each in self.conditions if isinstance(each, Between)][:-1]  # type: ignore[return-value]

    @property
    def groups(self) -> list[tuple[Value, ...]]:
        return [each.values for each, _ in self.of_kind("regular") if isinstance(each, Among)]

    @property
    def specials(self) -> tuple[Special, ...]:
        return tuple(Special(each.name, each.values) for each, _ in self.of_kind("special"))

    @property
    def listed(self) -> dict[Value, int]:
        """Map each level and special value to its bin."""
        pairs = zip(self.conditions, self.bins, strict=True)
        return {v: index for each, index in pairs if isinstance(each, Among) for v in each.values}

    def in_order(self, levels: Iterable[Value]) -> tuple[Value, ...]:
        """Sort levels if they are ordinal."""
        return tuple(sorted(levels, key=self.order.index) if self.order else levels)

    def recut(self, cuts: Sequence[Decimal], specials: Iterable[Special] | None = None) -> Rule:
        """Give the column other cuts, and each condition a bin of its own."""
        return self._with(specials, cuts=cuts)

    def regrouped(
        self, groups: Iterable[Iterable[Value]], specials: Iterable[Special] | None = None
    ) -> Rule:
        """Give the column other groups, and each condition a bin of its own."""
        return self._with(specials, groups=groups)

    def _with(self, specials: Iterable[Special] | None, **regular: Any) -> Rule:
        kept = ("column", "domain", "right_closed", "order", "missing", "unseen")
        fields = {field: getattr(self, field) for field in kept}
        return Rule.of(self.specials if specials is None else specials, **regular, **fields)

    def leading_to(self, bins: Iterable[int]) -> Rule:
        """Give each condition one of `bins`, which are then numbered in order of appearance."""
        numbers: dict[int, int] = {}
        return replace(self, bins=tuple(numbers.setdefault(index, len(numbers)) for index in bins))


@dataclass(frozen=True)
class Cell:
    """A bin of one rule, with a bin of another."""

    first: int
    second: int
    kind: Kind


@dataclass(frozen=True)
class Grid:
    """The cells of two rules' bins, row by row, and the bin that each leads to.

    A missing or special value is a row or a column like any other. Cells with an unseen level
    share the last bin, so that such rows can be told apart.
    """

    first: Rule
    second: Rule
    bins: tuple[int, ...]
    ordered: ClassVar[bool] = False
    missing: ClassVar[Missing] = "separate"

    @classmethod
    def of(cls, first: Rule, second: Rule) -> Grid:
        """Give each cell a bin of its own."""
        return cls(first, second, ()).leading_to(range(len(first.kinds) * len(second.kinds)))

    @property
    def name(self) -> str:
        return f"{self.first.column}*{self.second.column}"

    @property
    def axes(self) -> tuple[Rule, ...]:
        return self.first, self.second

    @property
    def columns(self) -> tuple[str, ...]:
        return self.first.column, self.second.column

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.first.kinds), len(self.second.kinds)

    @property
    def unseen(self) -> Unseen:
        """What the unseen bin scores. Each axis refuses levels by its own policy."""
        policies = [axis.unseen for axis in self.axes if axis.categorical]
        return "riskiest" if "riskiest" in policies else "neutral"

    @cached_property
    def conditions(self) -> tuple[Cell, ...]:
        kinds = product(enumerate(self.first.kinds), enumerate(self.second.kinds))
        return tuple(
            Cell(i, j, "unseen" if "unseen" in (a, b) else "regular") for (i, a), (j, b) in kinds
        )

    @cached_property
    def guests(self) -> list[bool]:
        """Which cells are in their bin by the policy for missing values, and not by their risk."""
        row, column = (axis.riskiest_missing for axis in self.axes)
        return [
            cell.kind == "regular" and (cell.first == row or cell.second == column)
            for cell in self.conditions
        ]

    @cached_property
    def by_bin(self) -> list[list[Cell]]:
        return _by_bin(self.conditions, self.bins)

    @cached_property
    def kinds(self) -> list[Kind]:
        return [cells[0].kind for cells in self.by_bin]

    @cached_property
    def regular(self) -> int:
        return self.kinds.count("regular")

    def leading_to(self, bins: Iterable[int]) -> Grid:
        """Give each cell one of `bins`, which keep their order and are numbered without gaps."""
        pairs = zip(self.conditions, bins, strict=True)
        keys = [(1, 0) if cell.kind == "unseen" else (0, index) for cell, index in pairs]
        numbers = {key: number for number, key in enumerate(sorted(set(keys)))}
        return replace(self, bins=tuple(numbers[key] for key in keys))


AnyRule: TypeAlias = Rule | Grid


def _by_bin(conditions: Sequence[_C], bins: Sequence[int]) -> list[list[_C]]:
    found: list[list[_C]] = [[] for _ in range(max(bins) + 1)]
    for condition, index in zip(conditions, bins, strict=True):
        found[index].append(condition)
    return found
