import shlex

import numpy as np
import pytest
from click.testing import CliRunner

from edgeres.cli import main
from edgeres.data import basic_motions, narma10


def write_csv(path, values, header):
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, values, fmt="%.6f", delimiter=",", header=header, comments="")


@pytest.fixture(scope="session")
def logs(tmp_path_factory):
    """train/ and test/ with a folder for each activity, and narma.csv."""
    folder = tmp_path_factory.mktemp("logs")
    for part, dataset in zip(("train", "test"), basic_motions(), strict=True):
        for number, each in enumerate(dataset.recordings):
            stamped = np.column_stack([np.arange(100) / 10, each.values])
            write_csv(
                folder / part / each.label / f"{number}.csv", stamped, "time,ax,ay,az,gx,gy,gz"
            )
    write_csv(folder / "narma.csv", np.hstack(narma10(1500)), "drive,response")
    return folder


@pytest.fixture
def edgeres(logs, monkeypatch):
    """Run a command line in the folder of logs. It must end as `ok` says, with no traceback."""
    monkeypatch.chdir(logs)

    def run(line, ok=True):
        result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
        assert (result.exit_code == 0) == ok, result.output
        return result

    return run
