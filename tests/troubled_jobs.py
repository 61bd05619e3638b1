"""Jobs that go wrong in a worker."""

import os
import time

from mrt_bench.errors import UserError

_leaked = []


def misbehave(job):
    """Fails in the given way until it has been tried `failures` times."""
    way, tally, failures = job
    with tally.open("a") as file:
        file.write("x")
    if len(tally.read_text()) > failures:
        return "done"
    if way == "crash":
        print("last words", flush=True)
        os.abort()
    if way == "refuse":
        raise UserError("no")
    return time.sleep(600)


def leak(megabytes):
    _leaked.append(b"x" * (megabytes << 20))
    return os.getpid()


def slow_echo(number):
    time.sleep(0.05 * (number % 3))
    return number
