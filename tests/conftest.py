"""Data sets that the tests share, made through the real commands. Copy one before changing it."""

import os
import shutil

import platformdirs
import pytest
from commands import SMALL, run
from hypothesis import settings
from vqa_files import write_vqa

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
# Tests that move the cache folder still share one compilation of the kernels.
os.environ.setdefault("NUMBA_CACHE_DIR", platformdirs.user_cache_dir("mrt-bench"))


def _data_set(tmp_path_factory, name, *options, questions=True):
    root = tmp_path_factory.mktemp(name) / "data"
    run("mrt-render", "--data", root, "--engine", "baked", *options)
    if questions:
        run("mrt-questions", "--data", root)
    return root


@pytest.fixture(scope="session")
def standard_set(tmp_path_factory):
    """19 train, 1 val and 10 test scenes, each with 5 views of 160×120, and their questions."""
    return _data_set(tmp_path_factory, "standard", *SMALL)


@pytest.fixture(scope="session")
def scenes_only_set(tmp_path_factory):
    """The scenes of `standard_set`, without questions."""
    return _data_set(tmp_path_factory, "scenes-only", *SMALL, questions=False)


@pytest.fixture(scope="session")
def strict_set(tmp_path_factory):
    return _data_set(tmp_path_factory, "strict", *SMALL, "--preset", "strict")


@pytest.fixture(scope="session")
def marker_set(tmp_path_factory):
    return _data_set(tmp_path_factory, "marker", *SMALL, "--marker")


@pytest.fixture(scope="session")
def mini_set(tmp_path_factory):
    """114 train (two shards), 6 val and 40 test scenes."""
    return _data_set(tmp_path_factory, "mini", "--preset", "mini", "--scenes", 120, "--test-scenes", 40)


@pytest.fixture(scope="session")
def shapes_set(tmp_path_factory):
    """The whole of SHAPES: 13,568 train, 1,024 val and 1,024 test questions."""
    root = tmp_path_factory.mktemp("shapes") / "data"
    run("mrt-render", "--data", root, "--preset", "shapes")
    run("mrt-questions", "--data", root)
    return root


@pytest.fixture(scope="session")
def vqa_set(tmp_path_factory):
    """40 train, 8 val and 8 test images with four answered questions each. The files lie in `../source`."""
    folder = tmp_path_factory.mktemp("vqa")
    run("mrt-import", write_vqa(folder / "source"), "--data", folder / "data")
    return folder / "data"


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


@pytest.fixture
def copy_of(tmp_path):
    """`copy_of(standard_set)` is a copy that the test may change."""
    return lambda root, name="copy": shutil.copytree(root, tmp_path / name)
