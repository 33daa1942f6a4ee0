"""The driver as a program on this computer. If the header crashes, Python does not."""

from collections.abc import Sequence

from edgeres.core.errors import ExportError
from edgeres_export.boards.building import Build
from edgeres_export.boards.tools import run_tool


class HostBoard:
    """See `Board`."""

    chip = "this computer"
    unit = None
    job_limit = 2**22
    footprint = None

    def __init__(self, build: Build, defines: Sequence[str]) -> None:
        self._build, self._folder = build, build.folder
        sources = ("-DBOARD=<host.h>", "-I.", *defines, "driver.c", "model.c")
        build.run("-o", "driver.exe", *sources, *build.target.libraries)

    def run(self, job: bytes, counted: bool) -> bytes:
        (self._folder / "job").write_bytes(job)
        try:
            run_tool([str(self._folder / "driver.exe")], self._folder, "the header crashed")
        except (ExportError, OSError):
            self._build.check_toolchain()  # CC may name a cross compiler
            raise
        return (self._folder / "reply").read_bytes()
