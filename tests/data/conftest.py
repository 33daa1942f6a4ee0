import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Saves text, lines or bytes under a name, and gives the path."""

    def save(content, name="log.csv", encoding="utf-8"):
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def values():
    return np.random.default_rng(0).normal(0, 2, (120, 3)).round(3)


@pytest.fixture
def rows(values):
    return [f"{x:.3f},{y:.3f},{z:.3f}" for x, y, z in values]
