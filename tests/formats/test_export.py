import resource
import signal
import subprocess
import sys

import filelock
import h5py
import numpy as np
import pytest
from commands import refusal, run
from format_checks import contents, files_of, read_json
from PIL import Image

from mrt_bench.dataset.formats import FORMATS
from mrt_bench.dataset.formats.destination import UNFINISHED_NAME
from mrt_bench.dataset.formats.export import export_set
from mrt_bench.dataset.formats.importer import import_set
from mrt_bench.dataset.manifest import read_manifest, write_manifest
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("name", ["marker_set", "mini_set", "scenes_only_set"])
def test_export_then_import_loses_nothing(request, exported, tmp_path, name, format_name):
    root = request.getfixturevalue(name)
    manifest = import_set(exported(root, format_name), tmp_path / "back")
    assert contents(tmp_path / "back") == contents(root)
    assert manifest.resolution_px == read_manifest(root).resolution_px
    assert (manifest.question_settings is None) == (name == "scenes_only_set")


@pytest.mark.parametrize("format_name", FORMATS)
def test_without_images_all_else_survives(standard_set, exported, tmp_path, format_name):
    out = exported(standard_set, format_name, images=False)
    assert not any(b"JFIF" in content for content in files_of(out).values())
    assert import_set(out, tmp_path / "back").resolution_px is None
    assert contents(tmp_path / "back", images=False) == contents(standard_set, images=False)
    export_set(tmp_path / "back", tmp_path / "again", "clevr")
    first, again = (
        read_json(f / "scenes/CLEVR_val_scenes.json") for f in (exported(standard_set, "clevr"), tmp_path / "again")
    )
    assert again["info"] == first["info"]
    assert again["scenes"][0]["objects"] == first["scenes"][0]["objects"]


@pytest.mark.parametrize("format_name", FORMATS)
def test_imported_clevr_survives_each_export(release, tmp_path, format_name):
    first = import_set(release, tmp_path / "data")
    export_set(tmp_path / "data", tmp_path / "out", format_name)
    back = import_set(tmp_path / "out", tmp_path / "back")
    keeps_png = format_name != "clevr-mrt"
    assert contents(tmp_path / "back", images=keeps_png) == contents(tmp_path / "data", images=keeps_png)
    assert back.source_info["license"] == first.source_info["license"]
    if not keeps_png:
        assert Image.open(tmp_path / "out/test/0/images/CLEVR_test_s000003_cc.jpg").format == "JPEG"


def test_clevr_comes_out_as_it_went_in(release, tmp_path):
    import_set(release, tmp_path / "data")
    export_set(tmp_path / "data", tmp_path / "out", "clevr")
    assert files_of(tmp_path / "out/images") == files_of(release / "images")
    for key in ("scenes", "questions"):
        given, written = (read_json(f / key / f"CLEVR_val_{key}.json")[key] for f in (release, tmp_path / "out"))
        assert [{name: new[name] for name in old} for old, new in zip(given, written, strict=True)] == given


def test_clevr_cameras_boxes_and_relations_agree_with_each_other(standard_set, exported):
    out = exported(standard_set, "clevr")
    scenes = read_json(out / "scenes/CLEVR_test_scenes.json")["scenes"]
    assert [scene["image_index"] for scene in scenes] == list(range(10))
    for scene in scenes:
        points = np.array([[*thing["3d_coords"], 1] for thing in scene["objects"]])
        assert [view["name"] for view in scene["views"]] == ["cc", "cam0", "cam1", "cam2", "cam3"]
        for view in scene["views"]:
            assert Image.open(out / "images/test" / view["image_filename"]).size == (160, 120)
            pose = np.array(view["world_to_camera"])
            x, y, z = np.linalg.inv(pose)[:3, 3]
            assert view["cam_params"][:3] == pytest.approx([x, y, z])
            assert view["azimuth_deg"] == pytest.approx(np.degrees(np.arctan2(y, x)), abs=1e-4)
            assert view["elevation_deg"] == pytest.approx(30)
            for (u, v, depth), thing in zip(
                points @ pose[:3].T @ np.array(view["intrinsics"]).T, view["objects"], strict=True
            ):
                assert thing["pixel_coords"] == pytest.approx([u / depth, v / depth, depth], abs=0.5)
                left, top, width, height = thing["bbox"]
                assert thing["visible_pixels"] <= width * height
                if thing["visible_pixels"]:  # no object reaches further than 1.25 from its centre
                    reach_px = 1.25 * 175 / (depth - 1.25)
                    assert np.hypot(left + width / 2 - u / depth, top + height / 2 - v / depth) < reach_px
        canonical = scene["views"][0]
        assert scene["image_filename"] == canonical["image_filename"]
        assert [o["pixel_coords"] for o in scene["objects"]] == [o["pixel_coords"] for o in canonical["objects"]]
        assert scene["directions"]["right"] == pytest.approx(canonical["world_to_camera"][0][:3], abs=1e-6)
        for relation, lists in scene["relationships"].items():
            along = points[:, :3] @ scene["directions"][relation]
            assert lists == [np.flatnonzero(along - own > 0.2).tolist() for own in along]


def test_clevr_questions_have_the_released_fields_and_ours(standard_set, exported):
    out, stored = exported(standard_set, "clevr"), list(Store(standard_set).questions("train"))
    questions = read_json(out / "questions/CLEVR_train_questions.json")["questions"]
    fields = ("question_id", "question", "answer", "image_index", "view", "template", "rotation_critical")
    assert [tuple(q[name] for name in fields) for q in questions] == [
        (q.question_id, q.text, q.answer, q.scene_index, q.view, q.template, q.rotation_critical) for q in stored
    ]
    assert [q["question_index"] for q in questions] == list(range(len(stored)))
    assert questions[0]["program"][0] == {"function": "scene", "inputs": [], "value_inputs": []}
    families = {(q["template"], q["question_family_index"]) for q in questions}
    assert len(families) == len(dict(families)) == len({number for _, number in families})
    test = read_json(out / "questions/CLEVR_test_questions.json")["questions"]
    assert all(
        dict(families).get(q["template"], q["question_family_index"]) == q["question_family_index"] for q in test
    )


def test_a_set_without_questions_has_no_questions_folder(scenes_only_set, exported):
    assert {path.name for path in exported(scenes_only_set, "clevr").iterdir()} == {
        "images",
        "scenes",
        "mrt-export.json",
    }


def test_clevr_mrt_reads_as_the_published_set_does(mini_set, exported):
    out, store = exported(mini_set, "clevr-mrt"), Store(mini_set)
    scenes = {}
    for folder, count in (("train-val/0", 100), ("train-val/1", 20), ("test/0", 40)):
        listed = read_json(out / folder / "scenes.json")["scenes"]
        assert len(listed) == count
        scenes |= {scene["cc"]["image_filename"].split("_")[-2]: (folder, scene) for scene in listed}
        question = read_json(out / folder / "questions.json")["questions"][0]
        assert question["program"][0]["type"] == "scene"
        assert question["template_filename"] == "one_hop.json"
    vocabulary = read_json(out / "metadata/vocab.json")
    words, answers = ({v: k for k, v in vocabulary[f"{key}_token_to_idx"].items()} for key in ("question", "answer"))
    assert [words[i] for i in range(3)] == ["<NULL>", "<START>", "<END>"]
    for split, name in (("train", "train"), ("val", "valid"), ("test", "test")):
        with h5py.File(out / f"metadata/{name}_questions.h5") as file:
            columns = [file[key][:] for key in ("questions", "answers", "image_filenames", "question_strs")]
        for question, tokens, answer, filename, text in zip(store.questions(split), *columns, strict=True):
            assert (text.decode(), answers[answer]) == (question.text, question.answer)
            letters = "".join(character for character in question.text if character not in " ?.")
            assert "".join(words[token] for token in tokens if token) == f"<START>{letters}<END>"
            folder, scene = scenes[filename.decode().split("_")[-2]]
            assert [camera for camera in scene if "directions" in scene[camera]] == ["cc"]
            stored = store.record(split, question.scene_index)
            assert scene["cam2"]["cam_params"] == list(stored.scene.views[3].camera)
            image = out / folder / "images" / scene["cam2"]["image_filename"].replace(".png", ".jpg")
            assert image.read_bytes() == stored.images[3]


def test_generator_form_answers_are_booleans_and_integers(standard_set, exported):
    questions = read_json(exported(standard_set, "clevr-mrt") / "train-val/0/questions.json")["questions"]
    kinds = {(q["question_type"], type(q["answer"])) for q in questions}
    assert {("count", int), ("exist", bool), ("query_attribute", str)} <= kinds
    assert len(kinds) == len(dict(kinds))


def test_a_folder_that_is_not_empty_is_left_alone(standard_set, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "--overwrite" in refusal("mrt-export", "--data", standard_set, "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_overwrite_replaces_an_export_and_nothing_else(standard_set, exported, copy_of):
    out = copy_of(exported(standard_set, "clevr-mrt"))
    (out / "notes.txt").write_text("mine")
    result = run("mrt-export", "--data", standard_set, "--format", "clevr", "--out", out, "--overwrite")
    assert result.stdout.startswith("Exported 30 scenes (19 train, 1 val, 10 test) with images")
    assert files_of(out) == {**files_of(exported(standard_set, "clevr")), "notes.txt": b"mine"}


def test_overwrite_spares_what_no_export_wrote(standard_set, exported, copy_of, tmp_path):
    (tmp_path / "mine/images").mkdir(parents=True)
    with pytest.raises(UserError, match="no export wrote it"):
        export_set(standard_set, tmp_path / "mine", "clevr", overwrite=True)
    out = copy_of(exported(standard_set, "clevr", images=False))
    inside = copy_of(standard_set, "copy/scenes/data")
    with pytest.raises(UserError, match="would delete the data set"):
        export_set(inside, out, "clevr", overwrite=True)
    with pytest.raises(UserError, match="holds a data set"):
        export_set(inside, inside, "parquet", overwrite=True)
    assert contents(inside) == contents(standard_set)


def test_a_second_export_to_one_folder_is_refused(standard_set, tmp_path):
    with filelock.FileLock(tmp_path / UNFINISHED_NAME / "lock"), pytest.raises(UserError, match="another export"):
        export_set(standard_set, tmp_path, "clevr")


def test_a_killed_export_leaves_nothing_in_sight_and_can_be_run_again(mini_set, exported, tmp_path):
    out = tmp_path / "out"
    stall = "from mrt_bench.dataset.formats import write_clevr as w; import time; write = w.write\n"
    stall += "w.write = lambda *a: (write(*a), print(flush=True), time.sleep(600))\n"
    stall += "from mrt_bench.cli.export import main; main()"
    command = [sys.executable, "-c", stall, "--data", mini_set, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        process.send_signal(signal.SIGKILL)
    assert [path.name for path in out.iterdir()] == [UNFINISHED_NAME]
    with pytest.raises(UserError, match="unfinished"):
        import_set(out, tmp_path / "back")
    export_set(mini_set, out, "clevr", hide_answers=True)
    assert files_of(out) == files_of(exported(mini_set, "clevr", hide_answers=True))


@pytest.mark.parametrize("format_name", FORMATS)
def test_a_failed_write_gives_one_line_and_leaves_nothing(standard_set, tmp_path, format_name):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    arguments = ("--data", standard_set, "--format", format_name, "--out", tmp_path / "out")
    assert "File too large" in refusal("mrt-export", *arguments, preexec_fn=limit_files)
    assert not (tmp_path / "out").exists()


def test_a_failed_write_does_not_crash_hdf5(tmp_path):
    script = """if True:
        import contextlib, pathlib, resource, sys
        from mrt_bench.dataset.formats.token_files import Question, TokenFiles
        resource.setrlimit(resource.RLIMIT_FSIZE, (300_000, 300_000))
        try:
            with contextlib.ExitStack() as stack:
                files = TokenFiles(pathlib.Path(sys.argv[1]), stack)
                for _ in range(5):
                    files.add("train", "a.png", [Question("id", 0, "cam0", "word " * 20, "yes")] * 1000)
                    files.flush()
        except OSError as error:
            print(error.strerror)"""
    result = subprocess.run([sys.executable, "-c", script, tmp_path / "metadata"], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "File too large\n", "")


def test_unfinished_and_damaged_sets_are_refused(standard_set, copy_of, tmp_path):
    root = copy_of(standard_set)
    manifest = read_manifest(root)
    (root / manifest.shards_of("scenes", "test")[0].file).unlink()
    with pytest.raises(UserError, match="missing"):
        export_set(root, tmp_path / "out", "clevr")
    manifest.shards.remove(manifest.shards_of("questions", "test")[0])
    write_manifest(root, manifest)
    with pytest.raises(UserError, match="unfinished"):
        export_set(root, tmp_path / "out", "clevr")
    assert not (tmp_path / "out").exists()
