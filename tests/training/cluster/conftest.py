"""A real scheduler and real worker processes, on loopback only and with no dashboard."""

import logging
from contextlib import contextmanager
from importlib.util import find_spec

import pytest

from support import require


@contextmanager
def _cluster(workers):
    require(find_spec("distributed"), "Dask")
    from dask import config
    from distributed import LocalCluster

    # On a busy machine a worker takes longer to start again than Dask would wait for it.
    with (
        config.set({"distributed.deploy.lost-worker-timeout": "10m"}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",  # where Dask serves its health check in any case
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
    ):
        yield cluster


@pytest.fixture(scope="package")
def cluster():
    with _cluster(2) as running:
        yield running


@pytest.fixture
def empty_cluster():
    with _cluster(0) as running:
        yield running
