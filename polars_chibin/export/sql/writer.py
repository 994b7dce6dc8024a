"""Rules as CASE expressions."""

from __future__ import annotations

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from polars_chibin.bins.rule import Among, AnyRule, Between, Condition, Grid, Rule
from polars_chibin.dtypes import Domain, Value
from polars_chibin.dtypes.categories import Flags, Text
from polars_chibin.dtypes.numbers import Numbers, Reals
from polars_chibin.dtypes.temporal import Dates, Datetimes, Durations, Temporal, Times
from polars_chibin.errors import ChibinError, require_choice
from polars_chibin.export.sql import literals
from polars_chibin.export.sql.dialects import DIALECTS, Dialect, TimeType, Type

# Oracle's limit. One length serves every dialect.
_LONGEST_LIST = 1000


class Branch(NamedTuple):
    """A test, and the bin of the rows for which it is the first to hold, or their further tests.

    The last branch has no test. Rows that polars would refuse have no bin, and give NULL.
    """

    test: str | None
    bin: int | list[Branch] | None


class Writer:
    """Writes the parts of one query, as text."""

    def __init__(self, dialect: str, *, quote_names: bool = True) -> None:
        require_choice("dialect", dialect, DIALECTS)
        self._key, self._dialect, self._quote_names = dialect, DIALECTS[dialect], quote_names
        self._columns: dict[str, str] = {}
        self.fence = self._dialect.fence

    def name(self, name: str) -> str:
        """Spell the name of a table or a column."""
        dialect = self._dialect
        if not name or re.search(dialect.not_in_names, name):
            raise ChibinError(f"{dialect.title} cannot read the name {name!r}; rename the column")
        if self._quote_names:
            opening, closing = dialect.quotes[0], dialect.quotes[1]
            return opening + name.replace(closing, closing * 2) + closing
        if not self._is_bare(name):
            raise ChibinError(
                f"the name {name!r} needs quotes in {dialect.title}; quote the names, "
                "or rename the column"
            )
        return name

    def alias(self, name: str) -> str:
        """Spell the name of an output, which gets quotes wherever it needs them."""
        needs_quotes = not self._quote_names and not self._is_bare(name)
        return (Writer(self._key) if needs_quotes else self).name(name)

    def column(self, name: str) -> str:
        """Spell the name of a column that is read, unless the database takes it for another."""
        exact = self._quote_names and self._dialect.names_keep_case
        other = self._columns.setdefault(name if exact else name.lower(), name)
        if other != name:
            title = self._dialect.title
            raise ChibinError(f"{title} would read it as {other!r}; rename {name!r} or that one")
        return self.name(name)

    def literal(self, value: str | float | None) -> str:
        """Spell a result. A float is a double, and an int an integer."""
        if isinstance(value, str):
            return literals.text(self._dialect, value)
        if isinstance(value, float):
            return literals.double(self._dialect, value)
        return "NULL" if value is None else str(value)

    def branches(self, rule: AnyRule) -> list[Branch]:
        """List a rule's tests in matching order."""
        if isinstance(rule, Grid):
            return _crossed(rule, *map(self.branches, rule.axes))
        try:
            return _Column(self._dialect, rule, self.column(rule.column)).branches()
        except ChibinError as error:
            raise ChibinError(
                f"feature {rule.column!r} cannot be written in SQL: {error}"
            ) from None

    def case(
        self, branches: Sequence[Branch], results: Sequence[str | float], indent: str | None = None
    ) -> str:
        """Give each row the one of `results` for its bin. With `indent`, each test has a line."""
        inner, words = indent and indent + "  ", ["CASE"]
        for test, then in branches:
            if isinstance(then, list):
                result = self.case(then, results, inner)
            else:
                result = self.literal(None if then is None else results[then])
            words.append(f"ELSE {result}" if test is None else f"WHEN {test} THEN {result}")
        return f"\n{inner}".join(words) + f"\n{indent}END" if indent else " ".join([*words, "END"])

    def total(self, terms: Sequence[tuple[Sequence[Branch], Sequence[int]]], decimals: int) -> str:
        """Add each feature's points, given as integers that count units of the last decimal."""
        total = _sum([self.case(branches, addends(units, decimals)) for branches, units in terms])
        return f"({total} / {self.literal(10.0**decimals)})" if decimals else total

    def _is_bare(self, name: str) -> bool:
        dialect = self._dialect
        return bool(re.fullmatch(dialect.bare_name, name)) and name.lower() not in dialect.reserved


def addends(units: Sequence[int], decimals: int) -> Sequence[float]:
    """Doubles add whole numbers exactly, far past where 32-bit integers overflow."""
    return [*map(float, units)] if decimals else units


class _Column:
    """Tests on one feature's column."""

    def __init__(self, dialect: Dialect, rule: Rule, name: str) -> None:
        self.dialect, self.rule, self.name = dialect, rule, name
        self.type = _type_of(dialect, rule.domain)
        self.value = self.type.column.format(x=name, decimals=literals.decimals(rule.domain))

    def branches(self) -> list[Branch]:
        rule = self.rule
        (_, missing), *middle, (_, last) = rule.in_matching_order()
        branches = [Branch(self._any_of("{x} IS NULL", self.type.missing), missing)]
        if self.type.invalid:
            branches.append(Branch(f"({self._any_of(self.type.invalid)})", None))
        for condition, index in middle:
            if tests := self._tests(condition):
                branches.append(Branch(_either(tests), index))
        refused = rule.categorical and rule.unseen == "error"
        return [*branches, Branch(None, None if refused else last)]

    def _any_of(self, *templates: str | None) -> str:
        return _either([each.format(x=self.name) for each in templates if each])

    def _tests(self, condition: Condition) -> list[str]:
        """List the ways to meet a condition, given that those before it have failed."""
        if isinstance(condition, Among):
            return self._among(condition.values)
        assert isinstance(condition, Between)
        spellings = self._spellings(condition.high)
        if self.rule.right_closed:
            return [f"{self.value} <= {spellings[-1]}"]
        return [f"{self.value} < {spellings[0]}"]

    def _among(self, values: Sequence[Value]) -> list[str]:
        listed, infinities = [], []
        for value in values:
            if not (isinstance(value, Decimal) and value.is_infinite()):
                listed += self._spellings(value)
            elif self.dialect.infinity:  # otherwise no row can hold it
                infinities.append("-" * (value < 0) + self.dialect.infinity)
        size = _LONGEST_LIST if self.type.has_in else 1
        lists = [listed[start : start + size] for start in range(0, len(listed), size)]
        # In a list, an infinity would turn the exact numbers beside it into floats.
        return [
            f"{self.value} IN ({', '.join(each)})" if each[1:] else f"{self.value} = {each[0]}"
            for each in [*lists, *([infinity] for infinity in infinities)]
        ]

    def _spellings(self, value: Value) -> list[str]:
        """Spell each form in which the database may hold a value, the least first."""
        dialect, domain = self.dialect, self.rule.domain
        match domain:
            case Text():
                return [literals.text(dialect, value + dialect.end_mark)]
            case Flags():
                return [dialect.false_and_true[value]]
            case Reals():
                return literals.real(dialect, domain, value)
            case Temporal():
                assert isinstance(self.type, TimeType)
                return [literals.time(dialect, self.type, domain, value)]
        assert isinstance(domain, Numbers)
        return [literals.exact(dialect, domain, value)]


def _crossed(grid: Grid, rows: list[Branch], columns: list[Branch]) -> list[Branch]:
    """Follow each test of the first column with those of the second."""

    def cells(row: int) -> list[Branch]:
        bins = grid.bins[row * grid.shape[1] :]
        return [Branch(test, bins[i] if isinstance(i, int) else None) for test, i in columns]

    return [Branch(test, cells(row) if isinstance(row, int) else None) for test, row in rows]


def _type_of(dialect: Dialect, domain: Domain) -> Type:
    zoned = isinstance(domain, Datetimes) and domain.zone
    types: dict[type[Domain], Type | None] = {
        Text: dialect.text,
        Flags: dialect.booleans,
        Dates: dialect.dates,
        Datetimes: dialect.zoned_timestamps if zoned else dialect.timestamps,
        Times: dialect.times,
        Durations: dialect.durations,
    }
    if found := types.get(type(domain), dialect.numbers):
        return found
    raise ChibinError(
        f"{dialect.title} has no exact way to compare {domain.family}; "
        f"fit and store the column as {'UTC without a zone' if zoned else 'a number'}"
    )


def _either(tests: Sequence[str]) -> str:
    return tests[0] if len(tests) == 1 else f"({' OR '.join(tests)})"


def _sum(terms: Sequence[str]) -> str:
    """Add in a balanced tree, as databases limit an expression's depth."""
    if len(terms) == 1:
        return terms[0]
    half = len(terms) // 2
    return f"({_sum(terms[:half])} + {_sum(terms[half:])})"
