"""The saved form of bins and cards: strict JSON, checked in full when it is read."""

import json
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import polars as pl

from polars_chibin.bins.feature import Feature
from polars_chibin.errors import ChibinError, first_line, require_choice
from polars_chibin.export import migrations
from polars_chibin.export.features import dump_feature, load_feature
from polars_chibin.export.json_types import typed, typed_list
from polars_chibin.export.writing import FilePath, replacing

FORMAT, VERSION = "polars_chibin", 2
MAX_BYTES = 2**30

Loaded = TypeVar("Loaded")
Build: TypeAlias = Callable[[dict[str, Feature], dict[str, Any]], Loaded]

_compact = partial(json.dumps, ensure_ascii=False, allow_nan=False)


def encode(features: Iterable[Feature], **sections: Any) -> bytes:
    """Spell features, with a line for each of their fields."""

    def lines(fields: Mapping[str, Any], indent: str) -> str:
        return ",\n".join(f'{indent}"{key}": {_compact(value)}' for key, value in fields.items())

    head = lines({"format": FORMAT, "version": VERSION, **sections}, "  ")
    body = ",\n".join(f"    {{\n{lines(dump_feature(f), '      ')}\n    }}" for f in features)
    return f'{{\n{head},\n  "features": [\n{body}\n  ]\n}}\n'.encode()


def write(path: FilePath, content: bytes) -> None:
    if len(content) > MAX_BYTES:
        raise ChibinError(f"the bins take over {MAX_BYTES:,} bytes; leave out ID columns")
    with replacing(path) as draft:
        draft.write_bytes(content)


def read(path: FilePath, build: Build[Loaded]) -> Loaded:
    file = Path(path)
    if file.stat().st_size > MAX_BYTES:
        raise ChibinError(f"{file} is over {MAX_BYTES:,} bytes, more than a bins file can be")
    return decode(file.read_bytes(), build, str(file))


def decode(content: bytes, build: Build[Loaded], name: str = "the pickle") -> Loaded:
    """Load the features, and let `build` make the result from them and the document."""
    try:
        document = json.loads(content, object_pairs_hook=_object)
        if not isinstance(document, dict) or document.get("format") != FORMAT:
            raise ChibinError(f"{name} is not a bins file")
        if (version := typed(document["version"], int)) > VERSION:
            raise ChibinError(
                f"{name} has format version {version}, and this release reads up to {VERSION}; "
                "upgrade polars-chibin"
            )
        require_choice("version", version, [1, VERSION])
        if version == 1:
            document = migrations.from_version_1(document)
        features = [load_feature(saved) for saved in typed_list(document["features"], dict)]
        return build(_object((feature.name, feature) for feature in features), document)
    except ChibinError:
        raise
    except KeyError as error:
        raise ChibinError(f"{name} is damaged: {error} is missing or unknown") from error
    except (
        ValueError,
        TypeError,
        ArithmeticError,
        RecursionError,
        pl.exceptions.PolarsError,
    ) as error:
        raise ChibinError(f"{name} is damaged: {first_line(error)}") from error


def _object(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"{key!r} appears twice")
        found[key] = value
    return found
