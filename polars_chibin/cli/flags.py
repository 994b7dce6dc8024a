"""From flags, which are text, to the library's options."""

import dataclasses
import importlib.util
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from typing import Any

import polars_chibin as cb
from polars_chibin.errors import ChibinError

METHODS: dict[str, Any] = {
    "chimerge": cb.ChiMerge,
    "optimal": cb.Optimal,
    "chi2": cb.Chi2,
    "modified-chi2": cb.ModifiedChi2,
    "extended-chi2": cb.ExtendedChi2,
    "mdlp": cb.MDLP,
    "caim": cb.CAIM,
    "cacc": cb.CACC,
    "ameva": cb.Ameva,
    "equal-frequency": cb.EqualFrequency,
    "equal-width": cb.EqualWidth,
}
KINDS: dict[str, Any] = {"continuous": cb.Continuous, "poisson": cb.Poisson, "classes": cb.Classes}
ROLES = ("target", "exposure", "weight", "repeats")
SCALE = ("points", "odds", "pdo", "decimals")
SELECTION = ("select", "keep", "max_features", "alpha", "max_vif")
CARD_OUTPUTS = ("score", "points")
_BINNING = (
    *("columns", "exclude", "categorical", "special", "missing", "unseen"),
    *("method", "max_bins", "min_bin_size", "trend"),
)


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Pick the flags that were typed, so that the others keep the library's defaults."""
    typed = {name: value for name in names if (value := getattr(args, name)) not in (None, [])}
    return typed | {name: None for name in ("select", "trend") if typed.get(name) == "none"}


def shows_progress() -> bool:
    return sys.stderr.isatty() and importlib.util.find_spec("tqdm") is not None


def flag(option: str, values: Sequence[Any]) -> str:
    """Spell one of the library's options, with the values that it may need, as it is typed."""
    texts = ["{}={}".format(*v.copy().popitem()) if isinstance(v, dict) else v for v in values]
    quoted = str if option in ("decimal", "percent", "encoding", "kind") else repr
    given = " or ".join(quoted(text) for text in texts if text is not True)
    return f"--{option.replace('_', '-')} {given}".strip()


def method_of(args: Namespace) -> cb.Method:
    kind = METHODS[name := args.method or "chimerge"]
    fields = {field.name for field in dataclasses.fields(kind)}
    options = {}
    for option, value in given(args, "max_bins", "min_bin_size", "trend").items():
        field = "bins" if option == "max_bins" and "bins" in fields else option
        if field not in fields:
            raise ChibinError(f"--method {name} has no {flag(option, [])}")
        options[field] = value
    return kind(**options)  # type: ignore[no-any-return]


def roles(args: Namespace) -> dict[str, str]:
    """Map the part that a column plays in the outcome to its name, as it was typed."""
    return given(args, *ROLES)


def outcome(columns: Mapping[str, str], kind: str | None, event: Any) -> dict[str, Any]:
    """Give the library's options for the columns that play these parts."""
    options: dict[str, Any] = {"event": event, "progress": shows_progress()}
    if "weight" in columns or "repeats" in columns:
        repeats = columns.get("repeats")
        options["weight"] = columns["weight"] if repeats is None else cb.Repeats(repeats)
    if (target := columns.get("target")) is None:
        if kind or "exposure" in columns:
            raise ChibinError("--kind and --exposure need --target, the column of the outcome")
        return options
    if "exposure" not in columns:
        return options | {"target": KINDS[kind](target) if kind else target}
    if kind not in (None, "poisson"):
        raise ChibinError(f"--exposure is for --kind poisson, not {kind}")
    return options | {"target": cb.Poisson(target, exposure=columns["exposure"])}


def output_of(args: Namespace, saved: cb.Binning | cb.Scorecard) -> Any:
    """Give the output that was asked for, or else the first that the bins or the card have."""
    if isinstance(saved, cb.Scorecard):
        output = args.output or "score"
    elif args.output in CARD_OUTPUTS:
        raise ChibinError(f"--output {args.output} needs a card, as from `chibin scorecard`")
    elif all(feature.iv is not None for feature in saved.values()):
        output = args.output or "woe"
    else:
        have_means = all((f.iv, f.explained) != (None, None) for f in saved.values())
        output = args.output or ("mean" if have_means else "cut")
    if args.reasons is not None and output not in CARD_OUTPUTS:
        raise ChibinError("--reasons is for the score of a card")
    return output


def check_scorecard(args: Namespace) -> None:
    """Refuse flags that would have no effect."""
    if args.target is None and args.bins is None:
        raise ChibinError("a scorecard needs --target, the column of the outcome")
    if args.by and not args.report:
        raise ChibinError("--by is for the --report; `chibin stability --by` prints such tables")
    if args.pairs is not None and not args.joint:
        raise ChibinError("--pairs is for --joint")
    not_joint = ("bins", "method", "min_bin_size", *SELECTION)
    for mode, idle in {"joint": not_joint, "bins": _BINNING}.items():
        if getattr(args, mode) and (typed := [*given(args, *idle)]):
            raise ChibinError(f"{flag(typed[0], [])} cannot be used with --{mode}")
