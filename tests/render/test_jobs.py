import psutil
import pytest
import troubled_jobs

from mrt_bench.errors import UserError
from mrt_bench.render.engines import explain_bpy_failure
from mrt_bench.render.jobs import JobRunner


@pytest.fixture
def runner():
    before = set(psutil.Process().children())
    with JobRunner(1) as runner:
        yield runner
    assert set(psutil.Process().children()) <= before


def test_results_come_in_the_order_of_their_jobs():
    with JobRunner(3) as runner:
        assert list(runner.map(troubled_jobs.slow_echo, range(20), 60)) == list(range(20))


def test_a_crashed_job_is_tried_again(runner, tmp_path):
    assert list(runner.map(troubled_jobs.misbehave, [("crash", tmp_path / "tally", 2)], 60)) == ["done"]


@pytest.mark.parametrize(
    ("way", "timeout_s", "message", "tries"),
    [
        ("crash", 60, "3 times.*crashed.*last words", 3),
        ("hang", 2, "3 times.*no answer in 2 s", 3),
        ("refuse", 60, "^no$", 1),
    ],
)
def test_tries_are_bounded(runner, tmp_path, way, timeout_s, message, tries):
    with pytest.raises(UserError, match=message):
        list(runner.map(troubled_jobs.misbehave, [(way, tmp_path / "tally", 99)], timeout_s))
    assert len((tmp_path / "tally").read_text()) == tries


def test_a_worker_is_renewed_once_it_has_grown(runner):
    first, second, third, fourth = runner.map(troubled_jobs.leak, [1, 1, 350, 1], 60)
    assert first == second == third != fourth


def test_bpy_failures_name_the_cure():
    missing = ImportError("libXi.so.6: cannot open shared object file: No such file or directory")
    assert "apt-get install libxi6 " in explain_bpy_failure(missing, (3, 11))
    assert "3.11 and 3.13, and this is 3.12" in explain_bpy_failure(ImportError("No module named 'bpy'"), (3, 12))
