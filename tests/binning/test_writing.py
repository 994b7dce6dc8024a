import os
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

import polars_chibin as cb
from polars_chibin.export.writing import replacing

pytestmark = pytest.mark.skipif(os.name != "posix", reason="these are POSIX's rights and pipes")


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o666])
def test_a_draft_is_never_more_readable_than_the_old_file(tmp_path, mode):
    (file := tmp_path / "bins.json").write_text("old")
    file.chmod(mode)
    with replacing(file) as draft:
        draft.write_text("new")
        assert not stat.S_IMODE(draft.stat().st_mode) & ~mode
    assert (file.read_text(), stat.S_IMODE(file.stat().st_mode)) == ("new", mode)


def test_a_read_only_file_stays(bins, tmp_path):
    (file := tmp_path / "bins.json").write_text("old")
    file.chmod(0o444)
    with pytest.raises(PermissionError, match="read-only"):
        bins.save(file)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_a_pipe_is_written_through(bins, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with ThreadPoolExecutor(1) as pool:
        content = pool.submit(pipe.read_bytes)
        bins.save(pipe)
        (tmp_path / "copy.json").write_bytes(content.result(timeout=60))
    assert pipe.is_fifo()
    assert cb.load(tmp_path / "copy.json") == bins
