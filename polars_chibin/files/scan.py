"""The public way to read a file."""

from collections.abc import Sequence
from typing import Unpack

import polars as pl

from polars_chibin.api.binning import Binning
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.export.writing import FilePath
from polars_chibin.files.formats import expand
from polars_chibin.files.options import FileOptions
from polars_chibin.files.reader import Reader, several


def scan_file(
    path: FilePath | Sequence[FilePath],
    *,
    like: Binning | Scorecard | None = None,
    columns: Sequence[str] | None = None,
    categorical: Sequence[str] = (),
    **options: Unpack[FileOptions],
) -> pl.LazyFrame:
    """Read a file, a pattern or a list of them as the command line does, guessing nothing.

    Text is checked at once. Where it could mean two things, a `ChibinError` names the option.

    Parameters
    ----------
    like
        Bins or a card, whose features are read as they were fitted.
    columns
        The columns to convert from text besides those; by default, all.
    categorical
        Columns of codes, which stay text.
    **options
        The command line's flags for files, such as `encoding`, `decimal` and `date_format`.
    """
    bins = like.bins if isinstance(like, Scorecard) else like
    options.setdefault("keep_empty_records", bins is not None)
    wanted = [*several(columns or ()), *several(categorical)]
    reader = Reader(expand(several(path)), wanted, bins, options)
    reader.decide(reader.schema if columns is None else wanted, codes=several(categorical))
    return reader.typed()
