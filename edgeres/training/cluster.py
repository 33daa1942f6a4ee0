"""Running a search's trials on a Dask cluster. Dask is an extra, so it loads on first use."""

import time
import uuid
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any

from edgeres import __version__
from edgeres.core.errors import EdgeresError, MissingToolError
from edgeres.training.search.race import Evaluate, Request
from edgeres.training.search.trial import Job, Score, run_trial

if TYPE_CHECKING:
    from distributed import Client, Future

_CONNECT_SECONDS = 5
_WORKER_SECONDS = 30  # with no worker at all; long enough for a dead one to be started again
_POLL_SECONDS = 1
_SHARING_TRIES = 3


@contextmanager
def connect(address: str) -> Iterator["Client"]:
    """A client of the scheduler at `address`, such as "tcp://10.0.0.5:8786", closed on leaving."""
    dask = _distributed()
    try:
        if not address:  # Dask would start a cluster of its own
            raise ValueError("the address is empty")
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise EdgeresError(
            f"no Dask scheduler answers at {address!r} ({error}); start one with `dask scheduler` "
            "and give the address that it prints"
        ) from None
    with client:
        yield client


@contextmanager
def cluster_workers(job: Job, client: "Client") -> Iterator[Evaluate]:
    """Trials run in batches, and Dask runs a batch again if its worker dies."""
    dask, name = _distributed(), f"edgeres-{uuid.uuid4().hex}"
    if not isinstance(client, dask.Client) or client.status != "running":
        raise EdgeresError(
            "client must be an open Dask client; get one from edgeres.training.cluster.connect"
        )

    def evaluate(requests: Sequence[Request]) -> Iterator[Score]:
        # A task costs Dask about as much as a small trial takes, so each thread gets only two.
        size = max(1, -(-len(requests) // (2 * threads)))
        batches = [tuple(requests[start : start + size]) for start in range(0, len(requests), size)]
        with _explained(dask):
            for future in client.map(
                _run_batch, [_Batch(name, each) for each in batches], pure=False
            ):
                yield from _result(client, future)

    try:
        with _explained(dask):
            threads = _wait_for_threads(client)
            _share(client, job, name)
        yield evaluate
    finally:
        with suppress(OSError, ValueError):  # the scheduler is gone, or never had it
            if client.status == "running":
                client.unregister_worker_plugin(name)


class _Batch:
    """Opaque to Dask, which would search a list or a dataclass for tasks, field by field."""

    def __init__(self, plugin: str, requests: Sequence[Request]) -> None:
        self.plugin, self.requests = plugin, requests


def _run_batch(batch: _Batch) -> list[Score]:
    job = _distributed().get_worker().plugins[batch.plugin].job
    return [run_trial(job, *request) for request in batch.requests]


def _share(client: "Client", job: Job, name: str) -> None:
    """As a plugin, the data goes to each worker once, also to one that joins or restarts later."""
    from distributed import WorkerPlugin

    class SharedJob(WorkerPlugin):
        def __init__(self) -> None:
            self.job, self.version = job, __version__

        def setup(self, worker: Any) -> None:
            _prepare_worker(self.version)

    for tries_left in reversed(range(_SHARING_TRIES)):
        try:
            client.register_plugin(SharedJob(), name=name)
            return
        except OSError:  # a worker died just now
            if not tries_left or client.status != "running":
                raise


def _prepare_worker(version: str) -> None:
    from threadpoolctl import threadpool_limits

    if version != __version__:
        raise EdgeresError(f"a worker has edgeres {__version__}; install {version} on every worker")
    threadpool_limits(1, "blas")  # as at home: more threads would change a score's last bits


def _result(client: "Client", future: "Future[list[Score]]") -> list[Score]:
    while True:
        try:
            return list(future.result(_POLL_SECONDS))
        except TimeoutError:
            if client.status == "running":
                _wait_for_threads(client)


def _wait_for_threads(client: "Client") -> int:
    deadline = time.monotonic() + _WORKER_SECONDS
    while not (threads := sum(client.nthreads().values())):
        if time.monotonic() > deadline:
            raise EdgeresError(
                f"the cluster has had no worker for {_WORKER_SECONDS} seconds; start one with "
                "`dask worker ADDRESS`"
            )
        time.sleep(_POLL_SECONDS / 10)
    return int(threads)


@contextmanager
def _explained(dask: Any) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise MissingToolError(
            f"a worker cannot run the search ({error}); install edgeres {__version__} on each"
        ) from None
    except dask.KilledWorker:
        raise EdgeresError(
            "one batch of trials has killed several workers; give them more memory, or use fewer "
            "units"
        ) from None
    except (CancelledError, OSError) as error:
        raise EdgeresError(
            f"the connection to the cluster was lost ({str(error).splitlines()[0]}); run the same "
            "command again, with a journal to keep its progress"
        ) from None


def _distributed() -> Any:
    try:
        import distributed
    except ImportError:
        raise MissingToolError("a cluster needs Dask: pip install 'edgeres[cluster]'") from None
    return distributed
