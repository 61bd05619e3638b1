"""Running a command as a user would, and measuring it."""

import contextlib
import os
import subprocess
import sys
import sysconfig
import tempfile
import threading
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

from mrt_bench.progress import format_size


@dataclass(frozen=True)
class Measured:
    wall_s: float
    cpu_s: float  # with its workers'
    peak_bytes: int  # of its largest process
    total_bytes: list[int]  # of all its processes together, once a second
    stdout: str

    @property
    def cells(self) -> str:
        return f"{self.wall_s:,.1f} | {self.cpu_s:,.1f} | {format_size(self.peak_bytes)}"


def measure(name: str, *arguments: object, cwd: Path | None = None) -> Measured:
    command = [Path(sysconfig.get_path("scripts")) / name, *map(str, arguments)]
    total_bytes: list[int] = []
    ended = threading.Event()

    def watch(process: psutil.Process) -> None:
        while not ended.wait(1.0):
            with contextlib.suppress(psutil.Error):
                total_bytes.append(sum(p.memory_info().rss for p in [process, *process.children(recursive=True)]))

    with tempfile.TemporaryFile("w+") as stdout, tempfile.TemporaryFile("w+") as stderr:
        started = time.perf_counter()
        process = subprocess.Popen(command, stdout=stdout, stderr=stderr, cwd=cwd)
        threading.Thread(target=watch, args=[psutil.Process(process.pid)], daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - started
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        stdout.seek(0)
        stderr.seek(0)
        if process.returncode:
            sys.exit(stdout.read() + stderr.read())
        peak_bytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        return Measured(wall_s, usage.ru_utime + usage.ru_stime, peak_bytes, total_bytes, stdout.read())
