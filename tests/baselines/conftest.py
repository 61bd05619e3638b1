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
def torch():
    import torch

    torch.set_num_threads(1)
    with pytest.MonkeyPatch.context() as patch:  # float32 on every machine, since results are compared exactly
        patch.setattr(torch.cpu, "get_capabilities", dict)
        patch.setattr(torch.cuda, "is_available", lambda: False)
        yield torch


@pytest.fixture(scope="session")
def backbone(torch, tmp_path_factory):
    """A value for --backbone: a small network with random weights, in a local file."""
    from safetensors.torch import save_file
    from torchvision.models import squeezenet1_1

    path = tmp_path_factory.mktemp("backbone") / "random.safetensors"
    torch.manual_seed(0)
    save_file(squeezenet1_1().state_dict(), path)
    return f"squeezenet1_1={path}"


@pytest.fixture(scope="session")
def baseline(torch):
    """mrt-baseline within this process, which spares each call the import of torch. It returns what was printed."""

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr.splitlines()[-1] if status else result.stdout

    return call
