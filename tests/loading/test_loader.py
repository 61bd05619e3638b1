import copy
import io
import multiprocessing
import pickle
import subprocess
import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mrt_bench
from mrt_bench.dataset.loader import MODES
from mrt_bench.dataset.manifest import read_manifest, write_manifest
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import ANSWERS

START_METHODS = [method for method in ("fork", "spawn") if method in multiprocessing.get_all_start_methods()]


def reimported(root, folder, *options):
    run("mrt-export", "--data", root, "--out", folder / "export", *options)
    run("mrt-import", folder / "export", "--data", folder / "data")
    return folder / "data"


def test_an_item_is_its_question_on_its_fixed_view(standard_set):
    store, items = Store(standard_set), mrt_bench.load(standard_set, split="test")
    assert len(items) == 50
    for item, question in zip(items, store.questions("test"), strict=True):
        record = store.record("test", question.scene_index)
        position = [view.name for view in record.scene.views].index(question.view)
        assert (item.question_id, item.question, item.answer) == (question.question_id, question.text, question.answer)
        assert (item.view, item.scene) == (question.view, record.scene)
        assert item.camera == record.scene.views[position].camera
        assert item.image.dtype == np.uint8
        assert np.array_equal(item.image, Image.open(io.BytesIO(record.images[position])))
        assert item.program[0] == {"function": "scene", "inputs": [], "value_inputs": []}
        assert [node["function"] for node in item.program] == [node.function for node in question.program]
        assert ANSWERS[item["answer_index"]] == item.answer


def test_masks_depth_and_boxes_agree_with_each_other_and_the_camera(standard_set):
    for item in mrt_bench.load(standard_set)[::7]:
        for number, thing in enumerate(item.scene.objects):
            rows, columns = np.nonzero(item.mask == number)
            assert item.visible_pixels[number] == len(rows)
            if len(rows):
                x, y, width, height = item.boxes[number]
                assert (x, y, x + width - 1, y + height - 1) == (columns.min(), rows.min(), columns.max(), rows.max())
                centre_depth = item.camera.project(thing.position, 160, 120)[2]
                assert np.abs(item.depth[rows, columns] - centre_depth).max() < thing.half_width * 3**0.5


def test_random_views_are_seeded_uniform_and_change_with_the_epoch(standard_set):
    items = mrt_bench.load(standard_set, "train", mode="random")
    first = [item.view for item in items]
    assert first == [item.view for item in mrt_bench.load(standard_set, "train", mode="random")]
    assert first != [item.view for item in mrt_bench.load(standard_set, "train", mode="random", seed=1)]
    assert set(first) == {"cam0", "cam1", "cam2", "cam3"}
    assert min(Counter(first).values()) > len(first) / 8
    part = items[:20]
    items.set_epoch(1)
    second = [item.view for item in items]
    assert 0.1 < np.mean([a == b for a, b in zip(first, second, strict=True)]) < 0.4
    assert [item.view for item in part] == second[:20]


@pytest.mark.parametrize("name", ["standard_set", "marker_set"])
def test_all_views_holds_each_question_on_each_fair_view(name, request):
    root = request.getfixturevalue(name)
    expected = [(item.question_id, v.name) for item in mrt_bench.load(root) for v in item.scene.views if v.scorable]
    assert [(item.question_id, item.view) for item in mrt_bench.load(root, mode="all-views")] == expected


def test_canonical_mode_shows_the_canonical_image(standard_set):
    item = mrt_bench.load(standard_set, mode="canonical")[-1]
    assert (item.view, item.camera.azimuth_deg) == ("cc", -45)
    assert item.image_bytes == Store(standard_set).record("test", 9).images[0]


def test_scenes_hold_their_questions_and_keep_the_canonical_view_apart(standard_set):
    scenes = mrt_bench.load(standard_set, mode="scenes")
    assert [item for scene in scenes for item in scene.questions] == list(mrt_bench.load(standard_set))
    assert [view.view for view in scenes[3].views] == ["cam0", "cam1", "cam2", "cam3"]
    assert (scenes[3]["images"].shape, scenes[3]["cameras"].shape) == ((4, 120, 160, 3), (4, 6))
    assert scenes[3].canonical.view == "cc"


def test_pairs_are_two_other_views_that_change_with_the_epoch(scenes_only_set):
    pairs = mrt_bench.load(scenes_only_set, "train", mode="pairs")
    first = [[view.view for view in pair.views] for pair in pairs]
    assert len(first) == 19
    assert all(len(set(names) - {"cc"}) == 2 for names in first)
    pairs.set_epoch(1)
    assert first != [[view.view for view in pair.views] for pair in pairs]


@pytest.mark.parametrize("mode", MODES)
def test_a_marker_set_gives_no_camera(marker_set, mode):
    for item in mrt_bench.load(marker_set, mode=mode)[:10]:
        assert not {"camera", "cameras"} & set(item)
        views = item.views if mode in ("scenes", "pairs") else [item]
        assert all(view.camera is None for view in views)
        if mode in ("fixed", "random", "all-views"):
            assert (item.mask == len(item.scene.objects)).any()  # the cone is in sight


@given(st.slices(60), st.slices(60))
def test_slices_act_as_a_list_s(standard_set, first, second):
    items = mrt_bench.load(standard_set)
    ids = [question.question_id for question in Store(standard_set).questions("test", programs=False)]
    assert [item.question_id for item in items[first][second]] == ids[first][second]


def test_indices(mini_set):
    items = mrt_bench.load(mini_set, "train")
    assert items[np.int64(len(items) - 1)] == items[-1]
    assert items[-1].scene.index == 113  # in the second shard
    for index in (len(items), -len(items) - 1):
        with pytest.raises(IndexError):
            items[index]


def test_copies_have_their_own_epoch(standard_set):
    items = mrt_bench.load(standard_set, mode="random")
    items.set_epoch(3)
    copies = pickle.loads(pickle.dumps(items)), copy.deepcopy(items)
    expected = list(items)
    items.set_epoch(4)
    assert all(list(other) == expected for other in copies)
    assert pickle.loads(pickle.dumps(expected[0])) == expected[0]


@pytest.mark.parametrize("method", START_METHODS)
def test_workers_that_outlive_an_epoch_see_the_next(standard_set, method):
    items = mrt_bench.load(standard_set, mode="random")
    assert items[0].image.any()  # the parent has read from the store before its workers start
    # Only built-in functions, since a spawned worker cannot import this file.
    setup = {"initializer": exec, "initargs": ("import builtins; builtins.items = items", {"items": items})}
    with ProcessPoolExecutor(2, multiprocessing.get_context(method), **setup) as pool:
        for epoch in (0, 1, 2):
            items.set_epoch(epoch)
            assert list(pool.map(eval, [f"items[{index}]" for index in range(len(items))])) == list(items)


@pytest.mark.parametrize("method", START_METHODS)
def test_torch_batches_items_with_its_default_collate_function(standard_set, method):
    data = pytest.importorskip("torch.utils.data")
    items = mrt_bench.load(standard_set, mode="random")
    batches = data.DataLoader(items, 8, num_workers=1, multiprocessing_context=method, persistent_workers=True)
    for epoch in (0, 1):
        items.set_epoch(epoch)
        seen = list(batches)
        assert [view for batch in seen for view in batch["view"]] == [item.view for item in items]
        assert np.array_equal(np.concatenate([batch["image"] for batch in seen]), [item.image for item in items])
        assert seen[0]["camera"].shape == (8, 6)
    for mode, views in (("scenes", 4), ("pairs", 2)):
        batch = next(iter(data.DataLoader(mrt_bench.load(standard_set, mode=mode), 3)))
        assert batch["images"].shape == (3, views, 120, 160, 3)


def test_loading_needs_no_torch_numba_or_bpy(standard_set):
    code = "import sys, mrt_bench; dict(mrt_bench.load()[0]); print({'torch', 'numba', 'bpy'} & set(sys.modules))"
    result = subprocess.run([sys.executable, "-c", code], env={"MRT_DATA": str(standard_set)}, capture_output=True)
    assert result.stdout.strip() == b"set()"


def test_a_notebook_shows_the_picture_and_the_text_as_text(standard_set):
    item = mrt_bench.load(standard_set)[0]
    assert np.array_equal(Image.open(io.BytesIO(item._repr_png_())), item.image)
    page = replace(item, record=type(item.record)("id", 0, item.view, "<script>?"))._repr_html_()
    assert "<img" in page
    assert "&lt;script&gt;?" in page
    assert mrt_bench.load(standard_set, mode="scenes")[0]._repr_html_().count("<img") == 5


def test_mistakes_are_named(standard_set, scenes_only_set, tmp_path):
    for arguments, options, cause in [
        ((tmp_path,), {}, "no data set"),
        ((standard_set, "valid"), {}, "no split 'valid'"),
        ((standard_set,), {"mode": "pair"}, "no mode 'pair'"),
        ((scenes_only_set,), {}, "run mrt-questions"),
    ]:
        with pytest.raises(UserError, match=cause):
            mrt_bench.load(*arguments, **options)
    assert mrt_bench.load(scenes_only_set, mode="scenes")[0].questions == ()


@pytest.mark.parametrize(("kind", "modes"), [("scenes", list(MODES)), ("questions", ["fixed", "scenes"])])
def test_an_unfinished_set_is_refused(standard_set, copy_of, kind, modes):
    root = copy_of(standard_set)
    manifest = read_manifest(root)
    manifest.shards.remove(manifest.shards_of(kind, "val")[0])
    write_manifest(root, manifest)
    for mode in modes:
        with pytest.raises(UserError, match="unfinished"):
            mrt_bench.load(root, mode=mode)


def test_an_import_without_images(standard_set, tmp_path):
    item = mrt_bench.load(reimported(standard_set, tmp_path, "--no-images"))[0]
    assert item.image is None
    assert "image" not in dict(item)
    assert item.answer == mrt_bench.load(standard_set)[0].answer
    assert "<img" not in item._repr_html_()


def test_an_import_that_hides_its_answers(marker_set, tmp_path):
    root = reimported(marker_set, tmp_path, "--hide-answers")
    item = mrt_bench.load(root)[0]
    assert set(dict(item)) == {"question_id", "question", "scene_index", "view", "image"}
    assert (item.answer, item.program, item.camera, item.mask, item.boxes) == (None, [], None, None, None)
    assert len(mrt_bench.load(root, mode="all-views")) == len(mrt_bench.load(marker_set, mode="all-views"))
    with pytest.raises(UserError, match="hides its canonical views"):
        mrt_bench.load(root, mode="canonical")[0]
