"""The saved form of bins: strict JSON, checked in full when it is read."""

from __future__ import annotations

import json
import math
import os
import secrets
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar, get_args

import numpy as np
import polars as pl

from polars_chibin.bins.expressions import level_slots
from polars_chibin.bins.feature import Feature, Outcome
from polars_chibin.dtypes import Domain, Ordered, Value, dump_type, load_type
from polars_chibin.errors import ChibinError, first_line, require_choice
from polars_chibin.methods.base import History
from polars_chibin.prebins.settings import Missing, Special, Unseen
from polars_chibin.scan.labels import GOOD_BAD, MAX_CLASSES, NO_TARGET

FORMAT, VERSION = "polars_chibin", 1
MAX_BYTES = 2**30

FilePath: TypeAlias = str | os.PathLike[str]
Loaded = TypeVar("Loaded")

_compact = partial(json.dumps, ensure_ascii=False, allow_nan=False)


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Offer a file to write, which takes the place of `path` only once it is whole."""
    final = Path(path).resolve()
    if not final.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {str(Path(path).parent)!r} to write in")
    draft = final.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if final.exists():
            draft.chmod(final.stat().st_mode)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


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
        document = json.loads(content, parse_constant=_refuse, object_pairs_hook=_object)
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
    domain, outcome = feature.domain, feature.outcome
    if feature.groups is None:
        rule: dict[str, Any] = {"cuts": [domain.dump(cut) for cut in feature.cuts or ()]}
    else:
        rule = {"groups": [[domain.dump(level) for level in group] for group in feature.groups]}
    counts = feature.counts.tolist()
    return {
        "name": feature.name,
        "type": dump_type(domain),
        **rule,
        "right_closed": feature.right_closed,
        "ordered": feature.ordered,
        "special": [
            {"name": name, "values": [domain.dump(value) for value in values], "joins": join}
            for (name, values), join in zip(feature.specials, feature.joins, strict=False)
        ],
        "missing": {"policy": feature.missing, "joins": feature.joins[-1]},
        "unseen": feature.unseen,
        "target": outcome.target,
        "event": outcome.event,
        "good_label": outcome.good_label,
        "classes": list(outcome.classes),
        "rows": outcome.rows,
        "counts": [[int(count) for count in row] for row in counts] if outcome.whole else counts,
        "notes": list(feature.notes),
        "reading": feature.reading,
        "history": {key: list(column) for key, column in feature.history()._asdict().items()},
    }


def typed(value: Any, *kinds: type | None) -> Any:
    """Check the JSON type of a value."""
    if (None if value is None else type(value)) not in kinds:
        expected = " or ".join(kind.__name__ if kind else "null" for kind in kinds)
        raise TypeError(f"expected {expected}, got {_compact(value)[:40]}")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character
    if isinstance(value, float) and not math.isfinite(value):
        raise ValueError("a number is out of range")
    return value


def typed_list(values: Any, *kinds: type | None) -> tuple[Any, ...]:
    return tuple(typed(value, *kinds) for value in typed(values, list))


def _load(saved: dict[str, Any]) -> Feature:
    domain = load_type(typed(saved["type"], dict))
    specials, missing = typed_list(saved["special"], dict), typed(saved["missing"], dict)
    counts = [typed_list(row, int, float) for row in typed(saved["counts"], list)]
    require_choice("missing", missing["policy"], get_args(Missing))
    require_choice("unseen", saved["unseen"], get_args(Unseen))
    feature = Feature(
        name=typed(saved["name"], str),
        domain=domain,
        outcome=Outcome(
            classes=typed_list(saved["classes"], str),
            rows=float(typed(saved["rows"], int, float)),
            whole=all(isinstance(count, int) for row in counts for count in row),
            target=typed(saved["target"], str, None),
            event=typed(saved["event"], str, int, float, bool, None),
            good_label=typed(saved["good_label"], str, int, float, bool, None),
        ),
        counts=np.array(counts, dtype=np.float64),
        specials=tuple(
            Special(typed(each["name"], str, None), _values(domain, each["values"]))
            for each in specials
        ),
        joins=tuple(typed(each["joins"], int, None) for each in (*specials, missing)),
        missing=missing["policy"],
        unseen=saved["unseen"],
        right_closed=typed(saved["right_closed"], bool),
        ordered=typed(saved["ordered"], bool),
        notes=typed_list(saved["notes"], str),
        reading=typed(saved["reading"], dict, None),
        history=_history(typed(saved["history"], dict)),
        **_rule(domain, saved),
    )
    _compact(feature.reading).encode()  # it is kept as it is, so it must be fit to write
    _check(feature)
    return feature


def _rule(domain: Domain, saved: dict[str, Any]) -> dict[str, Any]:
    if "groups" in saved and "cuts" not in saved:
        return {"groups": tuple(_values(domain, group) for group in typed(saved["groups"], list))}
    if "groups" in saved or not isinstance(domain, Ordered):
        raise ValueError(f"a column of {domain.family} cannot have these cuts")
    return {"cuts": domain.cuts(typed_list(saved["cuts"], int, float, str))}


def _values(domain: Domain, saved: Any) -> tuple[Value, ...]:
    values = tuple(map(domain.value, typed_list(saved, str, int, float, bool)))
    if not values or not all(map(domain.holds, values)):
        raise ValueError(f"a bin lists no value, or one that {domain.dtype} cannot hold")
    return values


def _history(saved: dict[str, Any]) -> Callable[[], History]:
    kinds = {"n_bins": int, "chi2": float, "reason": str, "iv": float}
    history = History(*(typed_list(saved[key], kind) for key, kind in kinds.items()))
    lengths = {len(column) for column in (*history[:3], history.iv or history.chi2)}
    if len(lengths) > 1 or not all(0 < n_bins < 2**32 for n_bins in history.n_bins):
        raise ValueError("the history's columns do not fit each other")
    return partial(History, *history)


def _check(feature: Feature) -> None:
    """Check that the parts of a feature fit each other."""
    counts, classes = feature.counts, feature.outcome.classes
    slots = feature.missing_slot + (1 if feature.groups is None else 2)
    listed = [*(feature.groups or ()), *(special.values for special in feature.specials)]
    many = 2 < len(set(classes)) == len(classes) <= MAX_CLASSES
    faults = {
        "its classes are not valid": not (classes in (GOOD_BAD, NO_TARGET) or many),
        "its counts do not fit its bins": counts.shape != (slots, len(classes)),
        "a count is out of range": not ((counts >= 0) & (counts < 1e100)).all(),
        "a class has no rows": not (np.atleast_2d(counts).sum(axis=0) > 0).all(),
        "its number of rows is out of range": not 1 <= feature.outcome.rows < 1e100,
        "a value is in two bins": len(level_slots(feature)) < sum(map(len, listed)),
        "a bin joins one that is not there": any(
            join is not None and not 0 <= join < feature.regular for join in feature.joins
        ),
    }
    for fault, found in faults.items():
        if found:
            raise ValueError(f"feature {feature.name!r}: {fault}")


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} appears twice")
        found[key] = value
    return found


def _refuse(constant: str) -> None:
    raise ValueError(f"{constant} is not JSON")
