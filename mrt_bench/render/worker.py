"""A process of its own in which jobs run, so that a crash, a hang or a leak costs one job and no more.

It is a plain subprocess rather than a `multiprocessing` one, because Dask's workers may not start those, and
because they would import the user's script again. Pickles pass only between it and its parent.
"""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Callable
from typing import Any

import psutil

from mrt_bench.errors import UserError

MAX_GROWTH_BYTES = 300 * 2**20  # past its size after its first job; then it is renewed
MAX_IDLE_S = 600  # on a cluster, nobody tells a worker that its command was killed
LOG_TAIL_BYTES = 300


class WorkerLostError(Exception):
    """The process crashed or hung."""


class Worker:
    def __init__(self) -> None:
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lives as long as the process)
        self._scratch = tempfile.TemporaryDirectory(prefix="mrt-worker-")  # a killed process tidies nothing up
        paths = {"PYTHONPATH": os.pathsep.join(sys.path), "TMPDIR": self._scratch.name}
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            env={"OPENBLAS_NUM_THREADS": "1", **os.environ, **paths},
            start_new_session=True,  # Ctrl-C is the parent's to handle
        )
        self._first_size_bytes = 0

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[[Any], Any], job: Any, timeout_s: float) -> Any:
        assert self._process.stdin and self._process.stdout
        self._log.truncate(self._log.seek(0))  # Blender is talkative, and only its last words matter
        watchdog = threading.Timer(timeout_s, self._process.kill)
        watchdog.daemon = True
        watchdog.start()
        try:
            pickle.dump(pickle.dumps((function, job)), self._process.stdin)
            self._process.stdin.flush()
            result, error, size_bytes = pickle.load(self._process.stdout)
        except (EOFError, OSError, ValueError, pickle.UnpicklingError):
            self._process.wait()
            watchdog.join(0.1)
            cause = f"gave no answer in {timeout_s:.0f} s" if watchdog.finished.is_set() else self._describe_crash()
            self.stop()
            raise WorkerLostError(cause) from None
        finally:
            watchdog.cancel()
        self._first_size_bytes = self._first_size_bytes or size_bytes
        if size_bytes - self._first_size_bytes > MAX_GROWTH_BYTES:
            self.stop()
        if error:
            raise error
        return result

    def kill(self) -> None:
        """Safe from any thread. bpy can crash while Python shuts down, so a worker never exits in the usual way."""
        self._process.kill()
        self._process.wait()

    def stop(self) -> None:
        self.kill()
        for stream in (self._process.stdin, self._process.stdout, self._log):
            with contextlib.suppress(OSError):
                assert stream
                stream.close()
        self._scratch.cleanup()

    def _describe_crash(self) -> str:
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - LOG_TAIL_BYTES))
        last_line = self._log.read().decode(errors="replace").strip().rpartition("\n")[2]
        return f"crashed with status {self._process.returncode}" + (f" after printing {last_line!r}" * bool(last_line))


def _serve() -> None:
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Blender prints to standard output
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def listen() -> None:
        # A thread, so that a parent's death ends this process in the middle of a job too.
        with contextlib.suppress(EOFError, pickle.UnpicklingError):
            while True:
                requests.put(pickle.load(sys.stdin.buffer))
        os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    while True:
        result, error = None, None
        try:
            request = requests.get(timeout=MAX_IDLE_S)
        except queue.Empty:
            os._exit(0)
        try:
            function, job = pickle.loads(request)
            result = function(job)
        except (UserError, OSError) as expected:
            error = expected
        except Exception:
            error = RuntimeError(f"a job failed in its worker:\n{traceback.format_exc()}")  # type: ignore[assignment]
        pickle.dump((result, error, psutil.Process().memory_info().rss), replies)
        replies.flush()


if __name__ == "__main__":
    _serve()
