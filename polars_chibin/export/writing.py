"""Writing a file whole, or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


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
