"""What the page asks for, as a call of a `Binning` method that can be run or written down."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from polars_chibin.bins.edits import single_rule
from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError, require_choice
from polars_chibin.methods.base import Method
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.description import Description, describe
from polars_chibin.methods.mdlp import MDLP
from polars_chibin.methods.optimal import Optimal
from polars_chibin.methods.topdown import CACC, CAIM, Ameva
from polars_chibin.methods.unsupervised import EqualFrequency, EqualWidth

METHODS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (ChiMerge, Optimal, MDLP, CAIM, CACC, Ameva, EqualFrequency, EqualWidth)
}
# A policy's limits hold whichever method is chosen.
_SHARED_OPTIONS = ("min_bin_size", "min_class_count")
_READ_ROWS = ("split", "move", "refit")


class Call(NamedTuple):
    """An edit of one feature. The arguments leave out the frame and its options."""

    feature: str
    method: str
    arguments: tuple[Any, ...]
    keywords: Mapping[str, Any]

    def run(self, bins: Any, frame: Any, options: Mapping[str, Any]) -> Any:
        if self.method in _READ_ROWS:
            return getattr(bins, self.method)(frame, *self.arguments, **self.keywords, **options)
        return getattr(bins, self.method)(*self.arguments, **self.keywords)

    def written(self, options: Mapping[str, Any]) -> str:
        parts = [*map(_written, self.arguments), *_keywords(self.keywords)]
        if self.method in _READ_ROWS:
            plain = all(type(value) in (str, int, bool, type(None)) for value in options.values())
            parts = ["frame", *parts, *(_keywords(options) if plain else ["**options"])]
        return f"bins = bins.{self.method}({', '.join(parts)})"

    def with_reason(self, reason: str) -> "Call":
        others = {key: value for key, value in self.keywords.items() if key != "reason"}
        return self._replace(keywords=others | ({"reason": reason} if reason else {}))


def call_of(feature: Feature, action: Mapping[str, Any]) -> Call:
    """Read an action. Its values are text, as the page shows them or as they were typed."""
    name, arguments, keywords = feature.name, [], dict[str, Any]()
    match action:
        case {"do": "merge", "indices": indices}:
            arguments = indices
        case {"do": "separate", "index": index}:
            arguments = [index]
        case {"do": "override", "index": index, "score": score}:
            arguments, keywords = [index], {str(feature.target.score_name): _number(score, float)}
        case {"do": "split", "index": index}:
            keywords = {"index": index}
        case {"do": "split", "at": at}:
            keywords = {"at": _value(feature, at)}
        case {"do": "move", "level": level, "to": index}:
            arguments, keywords = [_value(feature, level)], {"to": index}
        case {"do": "move", "cut": cut, "to": to}:
            arguments, keywords = [_value(feature, cut)], {"to": _value(feature, to)}
        case {"do": "refit", "method": method, "trend": trend, "cap": cap}:
            return Call(name, "refit", ({name: _method(feature, method, trend, cap)},), {})
        case _:
            raise ChibinError(f"the editor has no action {action!r}")
    return Call(name, action["do"], (name, *arguments), keywords)


def cap_option(name: str) -> str | None:
    """Name the option that limits a method's bins, if it has one."""
    return next((option for option in ("max_bins", "bins") if option in options_of(name)), None)


def options_of(name: str) -> dict[str, Any]:
    """Give a method's options, with their defaults."""
    return {option.name: option.default for option in fields(METHODS[name])}


def _method(feature: Feature, name: str, trend: str | None, cap: str) -> Method:
    """Change the feature's method, and keep those of its options that the page does not show."""
    require_choice("method", name, METHODS)
    old = feature.method if isinstance(feature.method, Description) else Description("")
    options = {k: v for k, v in old.options.items() if old.name == name or k in _SHARED_OPTIONS}
    options["trend"] = trend
    if option := cap_option(name):
        options[option] = _number(cap, int)
    known = options_of(name)
    method: Method = METHODS[name](**{k: v for k, v in options.items() if k in known})
    return method


def _value(feature: Feature, text: str) -> Any:
    """Turn text into a literal that Python can spell, and that the column's type reads."""
    rule = single_rule(feature, "move")
    domain = rule.domain
    if rule.categorical:
        levels = {domain.show(level): level for level in rule.listed}
        return domain.dump(levels[text]) if text in levels else text
    return domain.dump(domain.value(text.strip()))


def _number(text: str, kind: type) -> Any:
    try:
        return kind(text) if text.strip() else None
    except ValueError:
        raise ChibinError(f"{text!r} is not a {'whole ' * (kind is int)}number") from None


def _keywords(given: Mapping[str, Any]) -> list[str]:
    return [f"{key}={_written(value)}" for key, value in given.items()]


def _written(value: Any) -> str:
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {_written(each)}" for key, each in value.items()) + "}"
    if not isinstance(value, Method):
        return repr(value)
    description = describe(value)
    defaults = options_of(description.name)
    changed = {key: each for key, each in description.options.items() if each != defaults[key]}
    return f"cb.{description.name}({', '.join(_keywords(changed))})"
