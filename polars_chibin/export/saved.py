"""The saved form of bins: strict JSON, checked in full when it is read."""

import json
import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, get_args

import numpy as np
import polars as pl

from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.bins.rule import Rule
from polars_chibin.dtypes import Domain, Ordered, Value, dump_type, load_type
from polars_chibin.errors import ChibinError, first_line, require_choice
from polars_chibin.export.writing import FilePath, replacing
from polars_chibin.methods.base import History
from polars_chibin.prebins.settings import Missing, Special, Unseen
from polars_chibin.targets.classes import MAX_CLASSES, BinaryTarget, ClassTarget, NoTarget

FORMAT, VERSION = "polars_chibin", 1
MAX_BYTES = 2**30

Loaded = TypeVar("Loaded")
_HISTORY = {"n_bins": int, "chi2": float, "reason": str, "iv": float}
_compact = partial(json.dumps, ensure_ascii=False, allow_nan=False)


def write(path: FilePath, features: Iterable[Feature], **sections: Any) -> None:
    """Save features, with a line for each of their fields."""

    def lines(fields: Mapping[str, Any], indent: str) -> str:
        return ",\n".join(f'{indent}"{key}": {_compact(value)}' for key, value in fields.items())

    head = lines({"format": FORMAT, "version": VERSION, **sections}, "  ")
    body = ",\n".join(f"    {{\n{lines(dump(feature), '      ')}\n    }}" for feature in features)
    content = f'{{\n{head},\n  "features": [\n{body}\n  ]\n}}\n'.encode()
    if len(content) > MAX_BYTES:
        raise ChibinError(f"the bins take over {MAX_BYTES:,} bytes; leave out ID columns")
    with replacing(path) as draft:
        draft.write_bytes(content)


def read(path: FilePath, build: Callable[[dict[str, Feature], dict[str, Any]], Loaded]) -> Loaded:
    """Load the features of a file, and let `build` make the result from them and the document."""
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise ChibinError(f"{file} is over {MAX_BYTES:,} bytes, more than a bins file can be")
    content = file.read_bytes()
    try:
        document = json.loads(content, object_pairs_hook=_object)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ChibinError(f"{file} is not a bins file")
        if (version := typed(document["version"], int)) > VERSION:
            raise ChibinError(
                f"{file} has format version {version}, and this release reads up to {VERSION}; "
                "upgrade polars-chibin"
            )
        require_choice("version", version, [VERSION])
        features = [_load(typed(saved, dict)) for saved in typed(document["features"], list)]
        return build(_object((feature.name, feature) for feature in features), document)
    except ChibinError:
        raise
    except KeyError as error:
        raise ChibinError(f"{file} is damaged: {error} is missing or unknown") from error
    except (
        ValueError,
        TypeError,
        ArithmeticError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        raise ChibinError(f"{file} is damaged: {first_line(error)}") from error


def dump(feature: Feature) -> dict[str, Any]:
    rule, domain, outcome, target = (
        feature.rule,
        feature.rule.domain,
        feature.outcome,
        feature.target,
    )
    regular: dict[str, Any] = {"cuts": [domain.dump(cut) for cut in rule.cuts]}
    if rule.categorical:
        regular = {"groups": [[domain.dump(level) for level in group] for group in rule.groups]}
    *joins, missing = (
        i if i < rule.regular else None for _, i in rule.of_kind("special", "missing")
    )
    counts = feature.sums[: len(target.classes)].T.tolist()
    return {
        "name": feature.name,
        "type": dump_type(domain),
        **regular,
        "right_closed": rule.right_closed,
        "ordered": rule.ordered,
        "special": [
            {"name": name, "values": [domain.dump(value) for value in values], "joins": join}
            for (name, values), join in zip(rule.specials, joins, strict=True)
        ],
        "missing": {"policy": rule.missing, "joins": missing},
        "unseen": rule.unseen,
        "target": outcome.column,
        "event": outcome.event,
        "good_label": outcome.good_label,
        "classes": list(target.classes),
        "rows": round(sum(target.rows(target.totals)), 3),
        "counts": [[int(count) for count in row] for row in counts] if outcome.whole else counts,
        "notes": list(feature.notes),
        "reading": feature.reading,
        "history": dict(zip(_HISTORY, map(list, feature.history()), strict=True)),
    }


def typed(value: Any, *kinds: type | None) -> Any:
    """Check the JSON type of a value."""
    if (None if value is None else type(value)) not in kinds:
        expected = " or ".join(kind.__name__ if kind else "null" for kind in kinds)
        raise TypeError(f"expected {expected}, got {_compact(value)[:40]}")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError(f"the number {json.dumps(value)} is out of range")
    return value


def typed_list(values: Any, *kinds: type | None) -> tuple[Any, ...]:
    return tuple(typed(value, *kinds) for value in typed(values, list))


def _load(saved: dict[str, Any]) -> Feature:
    rule, classes = _rule(saved), typed_list(saved["classes"], str)
    counts = [typed_list(row, int, float) for row in typed(saved["counts"], list)]
    sums, rows = np.array(counts, dtype=np.float64).T, float(typed(saved["rows"], int, float))
    kind = {each().classes: each for each in (BinaryTarget, NoTarget)}.get(classes, ClassTarget)
    faults = {
        "its classes are not valid": kind is ClassTarget
        and not 2 < len(set(classes)) == len(classes) <= MAX_CLASSES,
        "its counts do not fit its bins": sums.shape != (len(classes), len(rule.conditions)),
        "a count is out of range": not ((sums >= 0) & (sums < 1e100)).all(),
        "a class has no rows": not (sums.sum(axis=-1) > 0).all(),
        "its number of rows is out of range": not 1 <= rows < 1e100,
        "a value is in two bins": len(rule.listed)
        < sum(len(getattr(each, "values", ())) for each in rule.conditions),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"feature {rule.column!r}: {fault}")
    _compact(saved["reading"]).encode()  # it is kept as it is, so it must be fit to write
    return Feature(
        rule=rule,
        outcome=Outcome(
            target=kind(names=classes, weighting="sampling"),
            whole=all(isinstance(count, int) for row in counts for count in row),
            column=typed(saved["target"], str, None),
            event=typed(saved["event"], str, int, float, bool, None),
            good_label=typed(saved["good_label"], str, int, float, bool, None),
        ),
        sums=np.vstack([sums, sums * (rows / sums.sum())]),
        notes=typed_list(saved["notes"], str),
        reading=typed(saved["reading"], dict, None),
        history=_history(typed(saved["history"], dict)),
    )


def _rule(saved: dict[str, Any]) -> Rule:
    domain = load_type(typed(saved["type"], dict))
    specials, missing = typed_list(saved["special"], dict), typed(saved["missing"], dict)
    require_choice("missing", missing["policy"], get_args(Missing))
    require_choice("unseen", saved["unseen"], get_args(Unseen))
    regular: dict[str, Any]
    if "groups" in saved and "cuts" not in saved:
        regular = {"groups": [_values(domain, group) for group in typed(saved["groups"], list)]}
    elif "groups" in saved or not isinstance(domain, Ordered):
        raise ValueError(f"a column of {domain.family} cannot have these cuts")
    else:
        regular = {"cuts": domain.cuts(typed_list(saved["cuts"], int, float, str))}
    rule = Rule.of(
        [Special(typed(s["name"], str, None), _values(domain, s["values"])) for s in specials],
        **regular,
        column=typed(saved["name"], str),
        domain=domain,
        right_closed=typed(saved["right_closed"], bool),
        ordered=typed(saved["ordered"], bool),
        missing=missing["policy"],
        unseen=saved["unseen"],
    )
    joins = {
        i: typed(s["joins"], int, None) for i, s in enumerate((*specials, missing), rule.regular)
    }
    if not all(join is None or 0 <= join < rule.regular for join in joins.values()):
        raise ValueError(f"feature {rule.column!r}: a bin joins one that is not there")
    return rule.leading_to(i if joins.get(i) is None else joins[i] for i in rule.bins)


def _values(domain: Domain, saved: Any) -> tuple[Value, ...]:
    values = tuple(map(domain.value, typed_list(saved, str, int, float, bool)))
    if not values or not all(map(domain.holds, values)):
        raise ValueError(f"a bin lists no value, or one that {domain.dtype} cannot hold")
    return values


def _history(saved: dict[str, Any]) -> Callable[[], History]:
    history = History(*(typed_list(saved[key], kind) for key, kind in _HISTORY.items()))
    lengths = {len(column) for column in (*history[:3], history.gain or history.chi2)}
    if len(lengths) > 1 or not all(0 < n_bins < 2**32 for n_bins in history.n_bins):
        raise ValueError("the history's columns do not fit each other")
    return partial(History, *history)


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} appears twice")
        found[key] = value
    return found
