"""Whatever happens to a run, the next one ends with the files of an undisturbed run."""

import re
import resource
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager

import psutil
import pytest
from commands import command_line, needs_blender, refusal, run

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError

SETTINGS = ("--engine", "baked", "--preset", "mini", "--views", 1, "--resolution", "48x36")
JOB = (*SETTINGS, "--scenes", 330, "--test-scenes", 30)


def shards(root):
    return {
        path.relative_to(root): path.read_bytes() for kind in ("scenes", "questions") for path in root.glob(f"{kind}/*")
    }


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = tmp_path_factory.mktemp("undisturbed")
    run("mrt-render", "--data", root, *JOB, "--workers", 1)
    return root


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


@contextmanager
def started(name, *arguments, **options):
    process = psutil.Popen(command_line(name, *arguments), text=True, **{"stderr": subprocess.PIPE} | options)
    try:
        yield process
    finally:
        if process.poll() is None:
            process.kill()
        process.wait()


def all_ended(processes):
    def running(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    return not any(map(running, processes))


def test_killed_again_and_again(tmp_path, undisturbed):
    for pattern in ("manifest.json", "scenes/val-*", "scenes/train-000100-*.h5"):
        with started("mrt-render", "--data", tmp_path, *JOB, "--workers", 2) as process:
            wait_for(lambda pattern=pattern: list(tmp_path.glob(pattern)))
            workers = process.children()
            process.kill()
        wait_for(lambda workers=workers: all_ended(workers))
        if pattern == "manifest.json":
            with pytest.raises(UserError, match="unfinished"):
                mrt_bench.load(tmp_path)
            assert "unfinished" in refusal("mrt-questions", "--data", tmp_path)
    (tmp_path / "scenes/train-000300-000310.h5.partial").write_bytes(b"cut off")
    run("mrt-render", "--data", tmp_path, *JOB)
    assert shards(tmp_path) == shards(undisturbed)


def test_a_killed_worker_costs_nothing(tmp_path, undisturbed):
    with started("mrt-render", "--data", tmp_path, *JOB, "--workers", 2) as process:
        wait_for(lambda: list(tmp_path.glob("scenes/*.h5")))
        process.children()[0].kill()
        assert process.wait() == 0
    assert shards(tmp_path) == shards(undisturbed)


def test_ctrl_c_keeps_finished_work_and_a_second_writer_is_refused(tmp_path, undisturbed):
    def hear_ctrl_c():  # a shell starts background jobs deaf to it
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    with started("mrt-render", "--data", tmp_path, *JOB, "--scenes", 50_000, preexec_fn=hear_ctrl_c) as process:
        wait_for(lambda: list(tmp_path.glob("scenes/test-*.h5")))
        process.suspend()
        assert "another command is writing" in refusal("mrt-render", "--data", tmp_path, *JOB)
        workers = process.children()
        process.send_signal(signal.SIGINT)
        process.resume()
        assert process.wait(30) == 130
        assert "Traceback" not in process.stderr.read()
    assert workers and all_ended(workers)
    assert Store(tmp_path).record("test", 29).images == Store(undisturbed).record("test", 29).images


def limit_files():
    """Fails a write as a full disk does, and needs no privileges."""
    resource.setrlimit(resource.RLIMIT_FSIZE, (250_000, 250_000))


def test_a_write_that_fails_loses_nothing(tmp_path, undisturbed, copy_of):
    assert "train-000000-000099.h5" in refusal("mrt-render", "--data", tmp_path, *JOB, preexec_fn=limit_files)
    assert shards(tmp_path) and shards(tmp_path).items() < shards(undisturbed).items()
    run("mrt-render", "--data", tmp_path, *JOB)
    assert shards(tmp_path) == shards(undisturbed)

    root = copy_of(undisturbed)
    assert "questions/train-" in refusal("mrt-questions", "--data", root, preexec_fn=limit_files)
    for folder in (root, tmp_path):
        run("mrt-questions", "--data", folder)
    assert shards(root) == shards(tmp_path)


def test_damaged_and_missing_shards_are_named_and_made_again(undisturbed, copy_of):
    root = copy_of(undisturbed)
    flipped, gone = root / "scenes/test-000000-000029.h5", root / "scenes/train-000100-000199.h5"
    content = bytearray(flipped.read_bytes())
    content[content.index(Store(root).record("test", 4).images[1]) + 700] ^= 1
    flipped.write_bytes(content)
    gone.unlink()
    for split, index, message in (("test", 4, f"{flipped.name} is damaged"), ("train", 150, f"{gone.name} is missing")):
        with pytest.raises(UserError, match=message):
            Store(root).record(split, index)
    stderr = run("mrt-render", "--data", root, *JOB).stderr
    assert flipped.name in stderr and gone.name in stderr and "130 scenes to render" in stderr
    assert shards(root) == shards(undisturbed)


def test_a_longer_set_only_adds_to_a_shorter_one(tmp_path, undisturbed):
    run("mrt-render", "--data", tmp_path, *SETTINGS, "--scenes", 45, "--test-scenes", 12)
    run("mrt-questions", "--data", tmp_path)
    before = list(Store(tmp_path).questions("test"))
    run("mrt-render", "--data", tmp_path, *JOB)
    assert shards(undisturbed).items() < shards(tmp_path).items()
    run("mrt-questions", "--data", tmp_path)
    after = list(Store(tmp_path).questions("test"))
    assert 0 < len(before) < len(after) and after[: len(before)] == before


def test_shards_without_their_manifest_are_not_swept_away(undisturbed, copy_of):
    root = copy_of(undisturbed)
    (root / "manifest.json").unlink()
    assert "no manifest.json" in refusal("mrt-render", "--data", root, *JOB)
    assert shards(root) == shards(undisturbed)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's address, and two workers that run in a folder of their own."""
    log = tmp_path / "scheduler.log"
    with ExitStack() as stack:
        local = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        stack.enter_context(
            started("dask", "scheduler", *local, "--port", 0, stderr=stack.enter_context(log.open("w")))
        )
        address = wait_for(lambda: re.search(r"Scheduler at: +(tcp://127.0.0.1:\d+)", log.read_text()))[1]
        (folder := tmp_path / "elsewhere").mkdir()
        worker = ("dask", "worker", address, *local, "--nthreads", 1, "--no-nanny", "--local-directory", folder)
        workers = [stack.enter_context(started(*worker, cwd=folder, stderr=subprocess.DEVNULL)) for _ in range(2)]
        wait_for(lambda: log.read_text().count("Register worker") == 2)
        yield address, workers


def test_a_cluster_that_loses_a_worker_gives_a_local_runs_files(tmp_path, undisturbed, copy_of, cluster):
    (address, workers), root = cluster, tmp_path / "data"
    with started("mrt-render", "--data", "data", *JOB, "--scheduler", address, cwd=tmp_path) as process:
        wait_for(lambda: list(root.glob("scenes/*.h5")) and all(worker.children() for worker in workers))
        assert not process.children()
        workers[0].kill()
        assert process.wait() == 0
    run("mrt-questions", "--data", root, "--scheduler", address)
    local = copy_of(undisturbed)
    run("mrt-questions", "--data", local)
    assert shards(root) == shards(local)
    assert not workers[1].children()


@needs_blender
def test_blender_on_a_cluster_gives_a_local_runs_files(tmp_path, cluster):
    job = ("--scenes", 2, "--views", 1, "--resolution", "48x36", "--device", "cpu")
    run("mrt-render", "--data", tmp_path / "remote", *job, "--scheduler", cluster[0])
    run("mrt-render", "--data", tmp_path / "local", *job)
    assert shards(tmp_path / "remote") == shards(tmp_path / "local")
