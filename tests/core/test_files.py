"""Atomic writes leave nothing behind for good."""

import subprocess
import sys

from edgeres.core.files import draft_of, write_atomically


def names(folder):
    return sorted(path.name for path in folder.iterdir())


def test_the_next_write_removes_what_a_killed_one_left(tmp_path):
    script = (
        "import os, pathlib; from edgeres_export.stamped_files import write_together\n"
        "pathlib.Path.replace = lambda *_: os._exit(9)\n"
        "write_together({pathlib.Path(name): b'new' for name in 'ab'})"
    )
    (tmp_path / "a").write_bytes(b"old")
    (tmp_path / ".mine.part").write_bytes(b"")
    assert subprocess.run([sys.executable, "-c", script], cwd=tmp_path).returncode == 9
    assert len(names(tmp_path)) == 4
    write_atomically(tmp_path / "c", b"")
    assert names(tmp_path) == [".mine.part", "a", "c"]
    assert (tmp_path / "a").read_bytes() == b"old"


def test_a_draft_that_is_being_written_is_left_alone(tmp_path):
    with draft_of(tmp_path / "a") as draft:
        draft.write([b"first"])
        write_atomically(tmp_path / "b", b"second")
        draft.publish()
    assert [path.read_bytes() for path in sorted(tmp_path.iterdir())] == [b"first", b"second"]
