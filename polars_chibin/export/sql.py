"""Bins as SQL CASE expressions. sqlglot does the quoting and the dialects."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Any

import polars as pl

from polars_chibin.bins.rule import Among, Between, Condition, Rule
from polars_chibin.dtypes import Value
from polars_chibin.dtypes.decimals import plain, shift
from polars_chibin.dtypes.numbers import Numbers, Reals
from polars_chibin.dtypes.temporal import Temporal
from polars_chibin.errors import ChibinError, require_extra

if TYPE_CHECKING:
    from sqlglot import exp

_DIGITS_IN_A_DOUBLE = 15


class Writer:
    """Writes SQL for one dialect."""

    def __init__(self, dialect: str) -> None:
        sqlglot = require_extra("sqlglot", "sql")
        self.exp: Any = sqlglot.exp
        self.dialect = sqlglot.Dialect.get_or_raise(dialect)
        self.sqlite = isinstance(self.dialect, type(sqlglot.Dialect.get_or_raise("sqlite")))

    def text(self, tree: exp.Expr) -> str:
        return str(self.dialect.generate(tree, copy=False))

    def name(self, name: str) -> str:
        return self.text(self.exp.to_identifier(name, quoted=True))

    def case(self, rule: Rule, results: pl.Series) -> Any:
        """Map a rule's column to one of `results` for each bin, as its expressions do."""
        exp, column, outputs = self.exp, _Column(self, rule), results.to_list()
        *branches, (_, last) = rule.in_matching_order()
        ifs = [exp.If(this=column.meets(c), true=self._result(outputs[i])) for c, i in branches]
        if results.dtype.is_float():  # one branch sets the type of all
            ifs[0].set("true", exp.cast(ifs[0].args["true"], "double"))
        refused = rule.categorical and rule.unseen == "error"
        return exp.Case(ifs=ifs, default=exp.null() if refused else self._result(outputs[last]))

    def total(self, terms: Sequence[Any], decimals: int) -> Any:
        """Add integers that count units of the last of `decimals`."""
        exp = self.exp

        def add(part: Sequence[Any]) -> Any:  # balanced, as databases limit an expression's depth
            if len(part) == 1:
                return part[0]
            half = len(part) // 2
            return exp.Paren(this=exp.Add(this=add(part[:half]), expression=add(part[half:])))

        if not decimals:
            return add(terms)
        scale = exp.Literal.number(10**decimals)
        return exp.Div(this=exp.cast(add(terms), "double"), expression=scale, typed=True)

    def number(self, text: str) -> Any:
        literal = self.exp.Literal(this=text.lstrip("-"), is_string=False)
        return self.exp.Neg(this=literal) if text.startswith("-") else literal

    def double(self, value: float) -> Any:
        """Spell a float with an exponent, which keeps databases from reading it as a decimal."""
        return self.number(repr(value) if "e" in repr(value) else f"{value!r}e0")

    def _result(self, value: Any) -> Any:
        return self.double(value) if isinstance(value, float) else self.exp.convert(value)


class _Column:
    """Conditions on one feature's column."""

    def __init__(self, writer: Writer, rule: Rule) -> None:
        self.writer, self.exp = writer, writer.exp
        self.rule, self.domain = rule, rule.domain

    def meets(self, condition: Condition) -> Any:
        """Test a condition, given that those before it in matching order have failed."""
        match condition:
            case Between(_, high) if high is not None:
                return self.left_of(high)
            case Among(values):
                return self.among(values)
        return self.is_missing()

    def is_missing(self) -> Any:
        exp, zero = self.exp, self.writer.number("0")
        null = exp.Is(this=self._column(), expression=exp.null())
        if not self.domain.dtype.is_numeric() or self.writer.sqlite:
            return null
        # Of NaN alone neither it nor its opposite is at most 0, however a database orders NaN.
        opposite = exp.Mul(this=self.writer.number("-1e0"), expression=self._column())
        signed = exp.or_(self._column() <= zero, opposite <= zero.copy())
        return exp.or_(null, exp.not_(signed))

    def left_of(self, cut: Decimal) -> Any:
        least, greatest = self._spellings(cut)
        if self.rule.right_closed:
            return self.exp.LTE(this=self._value(), expression=greatest)
        return self.exp.LT(this=self._value(), expression=least)

    def among(self, values: Sequence[Value]) -> Any:
        exp, listed, others = self.exp, [], []
        for value in values:
            if isinstance(value, Decimal) and value.is_infinite():
                largest = self.writer.double(
                    sys.float_info.max if value > 0 else -sys.float_info.max
                )
                others.append(
                    (exp.GT if value > 0 else exp.LT)(this=self._value(), expression=largest)
                )
                continue
            least, greatest = self._spellings(value)
            if least is greatest:
                listed.append(least)
            else:
                others.append(exp.Between(this=self._value(), low=least, high=greatest))
        if listed:
            others.insert(0, exp.In(this=self._value(), expressions=listed))
        return exp.or_(*others, copy=False)

    def _column(self) -> Any:
        if self.writer.sqlite:  # it would read a name in double quotes as text if no column has it
            return self.exp.Column(
                this=self.exp.Var(this=f"`{self.rule.column.replace('`', '``')}`")
            )
        return self.exp.column(self.exp.to_identifier(self.rule.column, quoted=True))

    def _value(self) -> Any:
        """Give the column; SQLite, which keeps times as ISO text, needs it in one spelling."""
        exp, column = self.exp, self._column()
        if not (self.writer.sqlite and isinstance(self.domain, Temporal)):
            return column
        if self.domain.dtype == pl.Date:
            return exp.Anonymous(this="DATE", expressions=[column])
        return exp.Anonymous(
            this="REPLACE", expressions=[column, exp.convert("T"), exp.convert(" ")]
        )

    def _spellings(self, value: Value) -> tuple[Any, Any]:
        """Make literals for the least and the greatest form in which a database holds a value."""
        domain = self.domain
        if isinstance(domain, Temporal):
            return self._moment(domain, value)
        if isinstance(domain, Reals):
            # A narrow float is held either as the decimal that it prints as, or widened.
            least, greatest = sorted(
                [float(value), domain.store(value) if domain.holds(value) else float(value)]
            )
            if least != greatest:
                return self.writer.double(least), self.writer.double(greatest)
            short = len(plain(value)) <= _DIGITS_IN_A_DOUBLE
            literal = self.writer.number(plain(value)) if short else self.writer.double(least)
        elif isinstance(domain, Numbers):
            literal = self.writer.number(str(int(value)) if value == int(value) else f"{value:f}")
        else:
            literal = self.exp.convert(value)
        return literal, literal

    def _moment(self, domain: Temporal, value: Decimal) -> tuple[Any, Any]:
        exp, dtype, text = self.exp, domain.dtype, domain.dump(value)
        zoned = getattr(dtype, "time_zone", None) is not None
        if self.writer.sqlite:
            if zoned or dtype == pl.Duration:
                raise self._cannot(f"SQLite has no {domain.family}")
            if dtype != pl.Date:
                whole, _, fraction = text.partition(".")
                return exp.convert(text), exp.convert(f"{whole}.{fraction:0<9}")
            literal = exp.convert(text)
        elif (microseconds := shift(value, 6)) != int(microseconds):
            raise self._cannot("SQL times stop at microseconds")
        elif dtype == pl.Duration:
            literal = exp.Interval(
                this=exp.convert(str(int(microseconds))), unit=exp.var("MICROSECOND")
            )
        else:
            # A time of day stays bare, since DuckDB has two such types that do not compare.
            literal = exp.convert(text.replace("Z", "+00:00"))
            if dtype != pl.Time:
                kind = "date" if dtype == pl.Date else "timestamptz" if zoned else "timestamp"
                literal = exp.cast(literal, kind)
        return literal, literal

    def _cannot(self, why: str) -> ChibinError:
        return ChibinError(
            f"feature {self.rule.column!r} cannot be written in SQL: {why}; "
            "fit it as a number or a coarser time"
        )
