"""The model document: described once, and written as a page or as a workbook."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from polars_chibin.bins.feature import Feature
from polars_chibin.errors import require_extra
from polars_chibin.export.cards import Card
from polars_chibin.export.writing import FilePath, replacing
from polars_chibin.scan.frames import Input
from polars_chibin.scan.outcomes import TargetInput
from polars_chibin.views.report import contents, page, samples, workbook
from polars_chibin.views.report.samples import Frames


def of_bins(
    path: FilePath,
    features: Mapping[str, Feature],
    frames: Frames,
    target: TargetInput | None,
    by: Input | None,
    options: Any,
) -> None:
    of_card(path, features, None, frames, target, by, options)


def of_card(
    path: FilePath,
    features: Mapping[str, Feature],
    card: Card | None,
    frames: Frames,
    target: TargetInput | None,
    by: Input | None,
    options: Any,
) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in (".html", ".htm", "", ".xlsx"):
        raise ValueError(
            f"a report's name should end in .html, or .xlsx for a workbook, not {path}"
        )
    # What would stop the writing is found before the rows are read.
    require_extra(*(("xlsxwriter", "excel") if suffix == ".xlsx" else ("vl_convert", "plot")))
    with replacing(path) as draft:
        counted = samples.read(features, card, frames, target, by, options)
        write = workbook.write if suffix == ".xlsx" else page.write
        write(draft, contents.document(features, card, counted))
