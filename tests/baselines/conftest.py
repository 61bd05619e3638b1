import pytest
from click.testing import CliRunner

from mrt_bench.cli.baseline import main


@pytest.fixture(autouse=True)
def _apart(monkeypatch, tmp_path):
    """No download, no writing to the user's cache, and no threads that fight over a busy machine."""
    for name, value in {"XDG_CACHE_HOME": tmp_path / "cache", "HF_HUB_OFFLINE": 1, "OMP_NUM_THREADS": 1}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def baseline(torch):
    """mrt-baseline within this process, which spares each call the import of torch. It returns what was printed."""

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr.splitlines()[-1] if status else result.stdout

    return call
