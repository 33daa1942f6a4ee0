import hashlib
import json
import os
import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edgeres.core.errors import ModelFileError
from edgeres.core.model_file import (
    FORMAT_VERSION,
    load_model,
    model_from_bytes,
    model_to_bytes,
    save_model,
)
from edgeres.core.reference import Reference, new_state
from models import FAMILIES, make_detector, make_model

MODEL = make_model(FAMILIES["deep-ring"], ("mean", "max"))
CONTENT = model_to_bytes(MODEL)
HEADER = struct.Struct("<8sIQQ")


def outputs(model, precision=None):
    program = model.program(precision)
    return Reference(program).outputs(model.checks[0], new_state(program))


@pytest.mark.parametrize("make", [make_model, make_detector])
@pytest.mark.parametrize("family", ["deep-ring-pi", "deep-sparse", "routed-dense"])
def test_a_saved_model_gives_the_same_outputs_and_bytes(make, family, tmp_path):
    model = make(FAMILIES[family])
    save_model(model, tmp_path / "a.edgeres")
    loaded = load_model(tmp_path / "a.edgeres")
    for precision in model.network.readouts:
        np.testing.assert_array_equal(outputs(loaded, precision), outputs(model, precision))
    assert model_to_bytes(loaded) == model_to_bytes(model)


@given(st.integers(1, len(CONTENT) - 1))
def test_a_cut_off_file_says_so(length):
    with pytest.raises(ModelFileError, match="cut off"):
        model_from_bytes(CONTENT[:length])


@given(st.integers(HEADER.size, len(CONTENT) - 1), st.integers(1, 255))
def test_an_altered_file_says_so(place, flip):
    altered = bytearray(CONTENT)
    altered[place] ^= flip
    with pytest.raises(ModelFileError, match="altered"):
        model_from_bytes(bytes(altered))


def test_a_newer_file_asks_for_an_upgrade():
    with pytest.raises(ModelFileError, match="upgrade edgeres"):
        model_from_bytes(CONTENT[:8] + struct.pack("<I", FORMAT_VERSION + 1) + CONTENT[12:])


@given(st.sampled_from([b"", CONTENT[:8], CONTENT[:12]]), st.binary(max_size=200))
def test_any_bytes_give_our_own_error(start, rest):
    with pytest.raises(ModelFileError):
        model_from_bytes(start + rest)


JSON_VALUES = st.sampled_from([None, True, -1, 0, 1, 10**30, 1e300, 0.5, "", "max", [], [7], {}])


@settings(max_examples=400)
@given(st.data())
def test_any_description_with_a_right_checksum_runs_or_is_refused(data):
    magic, version, text_size, array_size = HEADER.unpack_from(CONTENT)
    description = node = json.loads(CONTENT[HEADER.size :][:text_size])
    while True:
        key = data.draw(st.sampled_from(list(node if isinstance(node, dict) else range(len(node)))))
        if (
            not isinstance(node[key], dict | list)
            or not node[key]
            or not data.draw(st.integers(0, 7))
        ):
            break
        node = node[key]
    node[key] = data.draw(JSON_VALUES)
    text = json.dumps(description).encode()
    body = HEADER.pack(magic, version, len(text), array_size) + text
    body += CONTENT[HEADER.size + text_size :][:array_size]
    with suppress(ModelFileError), np.errstate(all="ignore"):
        model = model_from_bytes(body + hashlib.sha256(body).digest())
        program = model.program()
        rows = Reference(program).outputs(MODEL.checks[0][:3], new_state(program))
        assert rows.shape == (3, len(model.outputs))


def test_a_failed_save_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    path = tmp_path / "a.edgeres"
    path.write_bytes(b"old")

    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    with pytest.raises(OSError, match=r"a\.edgeres"):
        save_model(MODEL, path)
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"old"]


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(2**30)
    with pytest.raises(ModelFileError, match="larger than the limit"):
        load_model(tmp_path / "huge")
