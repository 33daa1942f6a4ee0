"""Finding and running compilers and emulators."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edgeres.core.errors import ExportError, MissingToolError

TIME_LIMIT = 900  # seconds for one compiler or one job; real ones take a few


@dataclass(frozen=True)
class Tool:
    """A program under any of its usual names, and the packages that hold it."""

    names: tuple[str, ...]
    debian: str
    macos: str  # a whole command
    elsewhere: str

    def find(self) -> str:
        if path := next(filter(None, map(shutil.which, self.names)), None):
            return path
        raise MissingToolError(f"{self.names[0]} was not found; {self.advice}")

    @property
    def advice(self) -> str:
        lines = {"linux": f"sudo apt install {self.debian}", "darwin": self.macos}
        if sys.platform in lines:
            return f"install it with: {lines[sys.platform]}"
        return f"install {self.elsewhere}, and put its bin folder on PATH"


@dataclass(frozen=True)
class Target:
    """A processor, and how to compile for it."""

    name: str
    compiler: Tool
    flags: tuple[str, ...] = ()
    libraries: tuple[str, ...] = ("-lm",)

    def command(self) -> list[str]:
        """The compiler and the flags that select this processor. On the host, `CC` comes first."""
        chosen = shlex.split(os.environ.get("CC", ""), posix=os.name == "posix")
        if self.name != "host" or not chosen:
            return [self.compiler.find(), *self.flags]
        if not (path := shutil.which(chosen[0])):
            raise MissingToolError(
                f"CC names {chosen[0]}, which was not found; set CC to a C compiler, or unset it"
            )
        return [str(Path(path).absolute()), *chosen[1:]]


def run_tool(command: Sequence[str], folder: Path, failure: str) -> str:
    """Run `command` in `folder` and return its standard error, or raise `failure` with that."""
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=TIME_LIMIT,
        )
    except subprocess.TimeoutExpired:
        raise ExportError(f"{failure}: it had not finished after {TIME_LIMIT} s") from None
    if done.returncode:
        said = "\n".join(done.stderr.splitlines()[:20])
        raise ExportError(f"{failure} (exit status {done.returncode})\n{said}".strip())
    return done.stderr
