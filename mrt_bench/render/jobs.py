"""The job runner: results in the order of the jobs, from this machine's cores or from a Dask cluster.

Either way a thread hands each job to a worker process that it owns. The threads are ours or the Dask workers'.
"""

import contextlib
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, ThreadPoolExecutor
from typing import Any, Self, TypeVar

from mrt_bench.errors import UserError, install_command
from mrt_bench.progress import note
from mrt_bench.render.worker import Worker, WorkerLostError

Job = TypeVar("Job")
Result = TypeVar("Result")

MAX_TRIES = 3
JOBS_AHEAD_PER_WORKER = 3  # keeps workers busy while the results held in memory stay few
CONNECT_TIMEOUT_S = 10
WORKER_WAIT_S = 3600  # a batch system may queue the cluster's workers for long


def available_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class _Workers:
    """The worker processes of one run within this process. Threads borrow them one at a time."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: list[Worker] = []
        self._busy: set[Worker] = set()
        self._closed = False

    def run(self, function: Callable[[Job], Result], job: Job, timeout_s: float) -> Result:
        for _ in range(MAX_TRIES):
            try:
                with self._borrow() as worker:
                    return worker.call(function, job, timeout_s)
            except WorkerLostError as error:
                cause = error
        raise UserError(
            f"{job} failed {MAX_TRIES} times; its last worker {cause}. Finished work is kept: "
            "check the machine's memory and load, then run the command again, perhaps with fewer --workers."
        )

    @contextlib.contextmanager
    def _borrow(self) -> Iterator[Worker]:
        with self._lock:
            if self._closed:
                raise CancelledError
            worker = self._idle.pop() if self._idle else Worker()
            self._busy.add(worker)
        try:
            yield worker
        finally:
            with self._lock:
                self._busy.remove(worker)
                if worker.alive:
                    self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._busy:
                worker.kill()
            while self._idle:
                self._idle.pop().stop()


_runs: dict[str, _Workers] = {}


def _run_job(run: str, function: Callable[[Job], Result], job: Job, timeout_s: float) -> Result:
    return _runs.setdefault(run, _Workers()).run(function, job, timeout_s)


def _end_run(run: str) -> None:
    # The closed entry stays, so that a job which starts late cannot start a process.
    _runs.setdefault(run, _Workers()).close()


class JobRunner:
    """A context manager. Leaving it, for any reason, ends every worker process."""

    def __init__(self, workers: int, scheduler: str | None = None) -> None:
        self._run = os.urandom(8).hex()
        self._workers = workers
        self._scheduler = scheduler
        self._client = _connect(scheduler) if scheduler else None
        self._threads = ThreadPoolExecutor(workers)

    @property
    def slots(self) -> int:
        """How many jobs run at once. A cluster's can change at any time."""
        return max(1, sum(self._client.nthreads().values())) if self._client else self._workers

    def use_at_most(self, workers: int) -> None:
        """Call between maps. A cluster's size is its owner's to set."""
        self._threads.shutdown()
        self._workers = min(self._workers, workers)
        self._threads = ThreadPoolExecutor(self._workers)

    def map(self, function: Callable[[Job], Result], jobs: Iterable[Job], timeout_s: float) -> Iterator[Result]:
        """`function` must be importable and a pure function of its job; `str(job)` names the job in errors."""
        pending: deque[Any] = deque()
        with self._cluster_errors():
            for job in jobs:
                arguments: Any = (_run_job, self._run, function, job, timeout_s)
                pending.append(
                    self._client.submit(*arguments, pure=False) if self._client else self._threads.submit(*arguments)
                )
                if len(pending) >= JOBS_AHEAD_PER_WORKER * self.slots:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()

    @contextlib.contextmanager
    def _cluster_errors(self) -> Iterator[None]:
        if not self._client:
            yield
            return
        from distributed import KilledWorker
        from distributed.comm import CommClosedError

        try:
            yield
        except (KilledWorker, CancelledError, CommClosedError) as error:
            raise UserError(
                f"the cluster at {self._scheduler} lost a job ({type(error).__name__}). Finished work is kept: "
                "check the scheduler and its workers, then run the command again."
            ) from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._client:
            with contextlib.suppress(OSError, RuntimeError), self._client:  # the scheduler may be gone
                if self._client.status == "running":
                    self._client.run(_end_run, self._run, on_error="ignore")
        _end_run(self._run)
        self._threads.shutdown(cancel_futures=True)


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise UserError(f"--scheduler needs Dask: run {install_command('cluster')}") from None
    if (port := re.search(r":(-?[0-9]+)/?$", address)) and not 0 < float(port[1]) < 2**16:  # Dask would keep trying
        raise UserError(f"--scheduler {address} has no port from 1 to 65535: copy the scheduler's address.")
    try:
        client = Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise UserError(f"cannot reach a Dask scheduler at {address} ({error}): check that it is running.") from None
    if not client.nthreads():
        note(f"Waiting for a worker to join {address}")
        try:
            client.wait_for_workers(1, timeout=WORKER_WAIT_S)
        except TimeoutError:
            raise UserError(f"no worker joined {address}: start one with `dask worker {address}`.") from None
    return client
