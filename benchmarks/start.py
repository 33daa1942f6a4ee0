"""How long edgeres takes to start."""

import sys
import tempfile

from benchmarks.measuring import EDGERES, print_table, run_command, section_options

FIRST_STATES = "import edgeres; edgeres.DeepReservoir().run([0.0])"


def rows(rounds):
    python = sys.executable, "-c"
    commands = {
        '`python -c "import numpy"`': (*python, "import numpy"),
        "`edgeres --help`": (EDGERES, "--help"),
        "`import edgeres`": (*python, "import edgeres"),
        "`from edgeres import Classifier`": (*python, "from edgeres import Classifier"),
    }
    turns = [[run_command(*each) for each in commands.values()] for _ in range(rounds)]
    results = dict(zip(commands, map(min, zip(*turns, strict=True)), strict=True))
    results["`import reservoirpy`"] = run_command(*python, "import reservoirpy")
    with tempfile.TemporaryDirectory() as cache:
        for name in ("the first states after an install", "the first states in a later run"):
            results[name] = run_command(*python, FIRST_STATES, NUMBA_CACHE_DIR=cache)
    base = next(iter(results.values()))[0]
    for name, (seconds, megabytes) in results.items():
        yield name, 1e3 * seconds, f"{seconds / base:.2f}×", f"{megabytes:.0f}"


if __name__ == "__main__":
    print_table(
        "Whole processes, from start to exit. The first states include compiling the kernel.",
        ("what", "milliseconds", "of importing NumPy", "peak memory (MB)"),
        rows(3 if section_options().quick else 10),
    )
