"""A rule's conditions as PMML predicates, and its column as a field."""

import re
from collections.abc import Sequence
from copy import deepcopy
from decimal import Decimal
from typing import Any
from xml.etree.ElementTree import Element

import polars as pl

from polars_chibin.bins.rule import Among, AnyRule, Between, Condition, Grid, IsMissing, Rule
from polars_chibin.dtypes import Domain, Value, Widened
from polars_chibin.dtypes.categories import Flags, Text
from polars_chibin.dtypes.decimals import EXACT
from polars_chibin.dtypes.numbers import Integers, Numbers, Reals
from polars_chibin.dtypes.temporal import Dates, Datetimes, Temporal, Times
from polars_chibin.errors import ChibinError
from polars_chibin.export.pmml.elements import element, number

# An array has no sure way to hold quotes, backslashes, line ends or empty text.
_FITS_AN_ARRAY = re.compile(r'[^"\\\t\r\n]+')


def data_field(rule: Rule) -> Element:
    """Declare a column. Every number is a double, as polars too scores any type of number."""
    domain = rule.domain
    if isinstance(domain, Text | Flags):
        kind = "string" if isinstance(domain, Text) else "boolean"
        return element("DataField", name=rule.column, optype="categorical", dataType=kind)
    if isinstance(domain, Numbers) and not isinstance(domain, Temporal):
        nan = element("Value", value="NaN", property="missing")
        return element("DataField", nan, name=rule.column, optype="continuous", dataType="double")
    kinds: dict[type, str] = {Dates: "date", Datetimes: "dateTime", Times: "time"}
    if (zoned := isinstance(domain, Datetimes) and domain.zone) or type(domain) not in kinds:
        remedy = "UTC without a zone" if zoned else "a number"
        raise ChibinError(f"PMML has no {domain.family}; fit and score the column as {remedy}")
    return element("DataField", name=rule.column, optype="ordinal", dataType=kinds[type(domain)])


def branches(rule: AnyRule) -> list[tuple[list[Element], int]]:
    """List, in matching order, the predicates that must all hold, and the bin that they lead to.

    A level that polars would refuse meets none, which PMML makes an invalid result.
    """
    if isinstance(rule, Grid):
        return [
            ([*deepcopy(row_tests), *tests], rule.bins[row * rule.shape[1] + column])
            for row_tests, row in branches(rule.first)
            for tests, column in branches(rule.second)
        ]
    return [
        (_predicates(rule, condition), index)
        for condition, index in rule.in_matching_order()
        if condition.kind != "unseen" or rule.unseen != "error"
    ]


def joined(operator: str, predicates: Sequence[Element]) -> Element:
    if len(predicates) > 1:
        return element("CompoundPredicate", *predicates, booleanOperator=operator)
    return predicates[0] if predicates else element("True" if operator == "and" else "False")


def _predicates(rule: Rule, condition: Condition) -> list[Element]:
    def test(operator: str, **value: Any) -> Element:
        return element("SimplePredicate", field=rule.column, operator=operator, **value)

    match condition:
        case IsMissing():
            return [test("isMissing")]
        case Between(low, high) if (low, high) != (None, None):
            closed = rule.right_closed
            above = "greaterThan" if closed else "greaterOrEqual"
            ends = {above: low, "lessOrEqual" if closed else "lessThan": high}
            return [
                test(operator, value=_spellings(rule.domain, cut)[-1 if closed else 0])
                for operator, cut in ends.items()
                if cut is not None
            ]
        case Among(values):
            texts = [text for value in values for text in _spellings(rule.domain, value)]
            is_text = isinstance(rule.domain, Text) and len(texts) > 1
            listed = dict.fromkeys(filter(_FITS_AN_ARRAY.fullmatch, texts) if is_text else ())
            tests = [test("equal", value=text) for text in texts if text not in listed]
            return [joined("or", [_is_in(rule.column, [*listed]), *tests] if listed else tests)]
    return [test("isNotMissing")]


def _is_in(column: str, levels: Sequence[str]) -> Element:
    text = " ".join(f'"{level}"' for level in levels)
    array = element("Array", text=text, n=str(len(levels)), type="string")
    return element("SimpleSetPredicate", array, field=column, booleanOperator="isIn")


def _spellings(domain: Domain, value: Value) -> list[str]:
    """Spell each form in which a value may come, the least first."""
    if isinstance(domain, Temporal):
        if not re.match(r"(?!0000)\d{4}-|\d\d:", iso := domain.dump(value)):
            raise ChibinError(f"{iso} is outside the years 1 to 9999; replace such dates")
        return [iso.replace(" ", "T")]
    if isinstance(domain, Reals):
        return [*map(number, Widened(pl.Float64(), domain).forms(value) or [float(value)])]
    if isinstance(domain, Integers):
        _check_apart(domain, value)
        return [number(float(value))]
    return [domain.show(value)]


def _check_apart(domain: Integers, value: Decimal) -> None:
    """Refuse a number that a double cannot tell from its neighbours in the column."""
    below = domain.restore(domain.threshold(value, right_closed=False))
    above = EXACT.add(domain.restore(domain.threshold(value, right_closed=True)), domain.unit)
    if not float(below) < float(value) < float(above):
        raise ChibinError(
            f"PMML compares numbers as doubles, which cannot tell {domain.show(value)} from its "
            f"neighbours in {domain.dtype}; fit the column as Float64, or if it holds codes as text"
        )
