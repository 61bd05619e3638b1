import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import pytest
from commands import SMALL, refusal, run
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mrt_bench
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.render.images import decode_image

BAKED = ("--engine", "baked")


def contents(root):
    return {path.relative_to(root): path.read_bytes() for path in root.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (("--seed", 1), "--seed 0, not 1"),
        (("--engine", "blender"), "--engine baked, not blender"),
        (("--resolution", "80x60"), "--resolution 160x120, not 80x60"),
        (("--elevation", "20:30"), "--elevation 30, not 20:30"),
        (("--preset", "v1"), "--preset standard, not v1"),
        (("--marker",), "--marker off, not on"),
    ],
)
def test_other_settings_are_refused_and_nothing_changes(standard_set, copy_of, change, named):
    root = copy_of(standard_set)
    assert named in refusal("mrt-render", "--data", root, *BAKED, *SMALL, *change)
    assert contents(root) == contents(standard_set)


def test_asking_for_fewer_scenes_deletes_none(standard_set, copy_of):
    root = copy_of(standard_set)
    run("mrt-render", "--data", root, *BAKED, *SMALL, "--scenes", 2, "--test-scenes", 0)
    assert contents(root) == contents(standard_set)


def test_overwrite_replaces_the_set_and_leaves_other_files(standard_set, copy_of):
    root = copy_of(standard_set)
    (root / "scenes" / "notes.txt").write_text("mine")
    run("mrt-render", "--data", root, *BAKED, "--scenes", 1, "--preset", "mini", "--image-format", "png", "--overwrite")
    assert sorted(path.name for path in root.glob("*/*")) == [
        "notes.txt",
        "test-000000-000000.h5",
        "train-000000-000000.h5",
    ]
    assert Store(root).record("test", 0).images[0].startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "options",
    [
        ("--scenes", 0),
        ("--scenes", 10**12),
        ("--test-scenes", -1),
        ("--views", 0),
        ("--resolution", "320"),
        ("--resolution", "0x0"),
        ("--resolution", "4096x4096", "--views", 100),
        ("--elevation", "30:20"),
        ("--elevation", "nan"),
        ("--elevation", "90"),
        ("--preset", "v3"),
        ("--workers", 0),
        (*BAKED, "--samples", 8),
        (*BAKED, "--device", "gpu"),
        ("--scenes", 10**7, "--resolution", "4096x4096", "--image-format", "png"),  # fits on no disk
    ],
)
def test_bad_options_are_refused_before_anything_is_written(tmp_path, options):
    refusal("mrt-render", "--data", tmp_path / "data", "--scenes", 1, *options)
    assert not (tmp_path / "data").exists()


def test_a_dry_run_writes_nothing(tmp_path):
    stdout = run("mrt-render", "--scenes", 45600, "--dry-run", "--resolution", "32x24", cwd=tmp_path).stdout
    assert "43,320 train, 2,280 val, 10,000 test" in stdout and "1,167,600" in stdout
    assert "--engine blender" in stdout and "--engine baked" in stdout
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("module", sorted(p.stem for p in Path(mrt_bench.__file__).parent.glob("cli/[a-z]*.py")))
def test_help_loads_nothing_heavy(module):
    code = f"import sys, mrt_bench.cli.{module}; print({{'bpy', 'numba', 'torch', 'numpy'}} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_kernels_are_cached_outside_the_package(tmp_path):
    package = shutil.copytree(
        Path(mrt_bench.__file__).parent, tmp_path / "mrt_bench", ignore=shutil.ignore_patterns("__pycache__")
    )
    before = contents(package)
    code = (
        "from mrt_bench.render import batch, rays, settings; from mrt_bench.render.baked import view\n"
        "batch.warm_up(batch.Studio(batch.SceneSettings(), settings.RenderSettings('baked'), 'cpu', 1))\n"
        "print(rays.__file__, len(view.refine_cells.stats.cache_hits), len(rays.trace_pixels.stats.cache_hits))"
    )
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    for _ in range(2):
        stdout = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, env=environment, text=True)
    assert stdout.startswith(str(package)) and stdout.endswith(" 1 1\n")
    assert contents(package) == before


def test_a_shard_reads_with_h5py_alone_as_documented(standard_set):
    with h5py.File(standard_set / "scenes/test-000000-000009.h5") as file:

        def entry(column, number):
            start, stop = file[column]["offsets"][number : number + 2]
            return file[column]["bytes"][start:stop].tobytes()

        scene = json.loads(entry("scenes", 3))
        assert (scene["index"], scene["views"][2]["name"]) == (3, "cam1")
        assert entry("images", 3 * 5 + 2) == Store(standard_set).record("test", 3).images[2]


def test_a_set_stored_in_format_1_opens_whole():
    root = Path(__file__).parent / "format-1"
    store = Store(root)
    assert store.manifest.format_version == 1
    assert not any(store.damage(shard) for shard in store.manifest.shards)
    record = store.record("test", 0)
    assert [decode_image(image).shape for image in record.images] == [(24, 32, 3)] * 3
    assert record.sightings.shape == (3, len(record.scene.objects), 5)
    expected = json.loads((root.parent / "format-1.json").read_text())
    items = mrt_bench.load(root, "test")
    assert [[item.question_id, item.question, item.answer, item.view, item.program] for item in items] == expected


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(data=st.data())
def test_a_mangled_manifest_is_read_or_refused_but_never_crashes(standard_set, tmp_path, data):
    content = (standard_set / "manifest.json").read_bytes()
    start = data.draw(st.integers(0, len(content)))
    stop = data.draw(st.just(len(content)) | st.integers(start, start + 20))
    (tmp_path / "manifest.json").write_bytes(content[:start] + data.draw(st.binary(max_size=4)) + content[stop:])
    try:
        store = Store(tmp_path)
    except UserError as error:
        assert "manifest.json" in str(error)
    else:
        assert all(store.scene_count(split) >= 0 for split in ("train", "val", "test"))
