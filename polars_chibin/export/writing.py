"""Writing a file whole, or not at all."""

import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


@contextmanager
def replacing(path: FilePath) -> Iterator[Path]:
    """Offer a draft to write, which takes the place of `path` only once it is whole.

    The draft is never more readable than a file that it replaces. A pipe or a device is not
    replaced, but gets the finished draft's content.
    """
    given, final = Path(path), Path(path).resolve()
    old = given.stat() if given.exists() else None
    if old and not (old.st_mode & 0o222 and os.access(given, os.W_OK)):
        raise PermissionError(f"{given} is read-only; write to another file")
    if old and not stat.S_ISREG(old.st_mode):
        with given.open("wb") as pipe, tempfile.TemporaryDirectory(prefix="chibin-") as folder:
            yield (draft := Path(folder, "draft"))
            with draft.open("rb") as content:
                shutil.copyfileobj(content, pipe)
        return
    if not final.parent.is_dir():
        raise FileNotFoundError(f"there is no folder {str(given.parent)!r} to write in")
    draft = final.with_name(f".{secrets.token_hex(6)}.tmp")
    try:
        draft.touch(0o600 if old else 0o666, exist_ok=False)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if old:
            _pass_on_access(old, draft)
        draft.replace(final)
    finally:
        draft.unlink(missing_ok=True)


def _pass_on_access(old: os.stat_result, draft: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if draft.stat().st_gid != old.st_gid:
        try:
            shutil.chown(draft, group=old.st_gid)
        except PermissionError:  # another group must not get the old one's rights
            mode &= ~stat.S_IRWXG
    draft.chmod(mode)
