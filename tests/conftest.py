"""Data sets that the tests share, made through the real commands. Copy one before changing it."""

import shutil

import pytest
from commands import SMALL, run
from hypothesis import settings
from vqa_files import write_vqa

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")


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


@pytest.fixture
def copy_of(tmp_path):
    """`copy_of(standard_set)` is a copy that the test may change."""
    return lambda root, name="copy": shutil.copytree(root, tmp_path / name)
