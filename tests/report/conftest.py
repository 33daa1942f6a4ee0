import pytest

from edgeres import Forecaster
from edgeres.report import write_report
from models import wander
from report.pages import SMALL, Page


@pytest.fixture
def show(tmp_path):
    """Write a report and read it back."""

    def show(estimator, data, answers=None, **options):
        write_report(estimator, data, tmp_path / "page.html", answers, **options)
        return Page(tmp_path / "page.html")

    return show


@pytest.fixture(scope="session")
def forecaster():
    return Forecaster(reservoir=SMALL, horizon=5, targets=[2, 0], washout=20).fit(wander(600))
