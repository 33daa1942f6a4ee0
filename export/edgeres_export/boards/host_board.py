"""The driver as a program on this computer. If the header crashes, Python does not."""

from collections.abc import Sequence

from edgeres_export.boards.building import Build
from edgeres_export.boards.tools import run_tool


class HostBoard:
    """See `Board`."""

    chip = "this computer"
    job_limit = 2**22
    footprint = None

    def __init__(self, build: Build, defines: Sequence[str]) -> None:
        self._folder = build.folder
        sources = ("-DBOARD=<host.h>", "-I.", *defines, "driver.c", "model.c")
        build.run("-o", "driver.exe", *sources, *build.target.libraries)

    def run(self, job: bytes, counted: bool) -> bytes:
        (self._folder / "job").write_bytes(job)
        run_tool([str(self._folder / "driver.exe")], self._folder, "the header failed on the host")
        return (self._folder / "reply").read_bytes()
