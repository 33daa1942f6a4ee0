"""The digits of π that a device computes."""

import mpmath
import pytest

from edgeres.core.errors import ExportError
from edgeres.training.reservoirs import DeepReservoir
from edgeres_export.c import header
from edgeres_export.c.digits import MAX_DIGITS, series_for
from export.c.toolchains import run, tool, write_header
from models import make_model

PRINTER = """
#include <stdio.h>
#include <stdlib.h>
int main(int count, char **words)
{
    for (int word = 1; word < count; word += 2) {
        const unsigned size = (unsigned)atoi(words[word]);
        uint16_t *limbs = malloc((1 + size) * sizeof *limbs);
        model_compute_pi(limbs, size, (unsigned)atoi(words[word + 1]));
        for (unsigned n = 1; n <= size; ++n) printf("%04u", limbs[n]);
        printf("\\n");
        free(limbs);
    }
}
"""


@pytest.mark.parametrize("division", ["instruction", "reciprocal"])
def test_every_size_that_export_allows(tmp_path, division):
    sizes = list(dict.fromkeys(map(series_for, range(1, MAX_DIGITS + 1))))
    if division == "reciprocal":  # exact like the other, so a few sizes show it
        sizes = [series_for(digits) for digits in (1, 625, 770, MAX_DIGITS)]
    with mpmath.workdps(MAX_DIGITS + 20):
        digits = mpmath.nstr(+mpmath.pi, MAX_DIGITS + 15)[2:]
    assert digits[761:767] == "999999"
    largest = make_model(DeepReservoir(2, 100, bias_scaling=0.1))
    (tmp_path / "pi.c").write_text(write_header(tmp_path, "model", largest) + PRINTER)
    portable = ["-DMODEL_PORTABLE"] * (division == "reciprocal")
    run(tmp_path, tool("gcc"), "-O2", *portable, "pi.c", "-o", "pi")
    lines = run(tmp_path, "./pi", *(str(n) for each in sizes for n in (each.limbs, each.terms)))
    for series, line in zip(sizes, lines.decode().split(), strict=True):
        assert line[: series.digits] == digits[: series.digits], series


def test_a_series_covers_the_digits_asked_for():
    for digits in range(1, MAX_DIGITS + 1):
        assert digits <= series_for(digits).digits <= digits * 17 / 16 + 3


def test_too_many_digits_are_refused_with_a_way_out():
    model = make_model(DeepReservoir(2, 110))
    with pytest.raises(ExportError, match=r"12,100 digits.*--signs baked"):
        header(model)
    assert "model_compute_pi" not in header(model, signs="baked")
