from dataclasses import replace

import msgspec
import pytest
from format_checks import contents, edit_json, files_of, read_json

import mrt_bench
from mrt_bench.dataset.formats import FORMATS
from mrt_bench.dataset.formats.export import export_set
from mrt_bench.dataset.formats.importer import import_set
from mrt_bench.dataset.store import SceneRecord, Store
from mrt_bench.dataset.writer import StoreWriter, locked
from mrt_bench.questions.record import Node, Question
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.scene import View

SECRET_SEED = 7_384_920_156_473_829_101


def change_secrets(root):
    """Gives the test split other values for everything that a model may not see, and the set other seeds."""
    with locked(root):
        writer = StoreWriter(root)
        store, manifest = writer.reader(), writer.manifest
        records, questions = [], []
        for index in range(store.scene_count("test")):
            own, other = store.record("test", index), store.record("train", index)
            views = [View("cc", Camera.orbit(7, 11), False), *own.scene.views[1:]]
            if manifest.marker:
                views = [replace(view, camera=Camera.orbit(index, 12)) for view in views]
            scene = replace(other.scene, split="test", views=tuple(views), canonical_azimuth_deg=7.0)
            scene = replace(scene, source={"image_index": 5})
            records.append(SceneRecord(scene, other.sightings, (other.images[0], *own.images[1:])))
            for q in store.scene_questions("test", index):
                secrets = ("mauve", (Node("scene"), Node("count", (0,))), "a/b", "x", 99, True, "y", "z", 1.5, 77)
                questions.append(Question(q.question_id, q.scene_index, q.view, q.text, *secrets))
        writer.put_scenes(records)
        writer.put_questions("test", 0, len(records), questions)
        manifest.scene_settings = replace(manifest.scene_settings, seed=SECRET_SEED)
        manifest.question_settings = replace(manifest.question_settings, seed=SECRET_SEED + 1)
        writer.save()
    return root


def dateless_files(folder):
    files = files_of(folder)
    if "croissant.json" in files:
        files["croissant.json"] = {**read_json(folder / "croissant.json"), "datePublished": None}
    return files


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("name", ["standard_set", "marker_set"])
def test_no_byte_of_a_hidden_export_depends_on_a_secret(request, exported, copy_of, name, format_name):
    root = request.getfixturevalue(name)
    changed = change_secrets(copy_of(root))
    hidden = [dateless_files(exported(data, format_name, hide_answers=True)) for data in (root, changed)]
    assert hidden[0] == hidden[1]
    # The same change must show in an open export, or the comparison above proves nothing.
    assert any(str(SECRET_SEED).encode() in content for content in files_of(exported(changed, format_name)).values())


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("name", ["standard_set", "marker_set"])
def test_a_hidden_export_keeps_what_a_model_may_see(request, exported, tmp_path, name, format_name):
    root = request.getfixturevalue(name)
    import_set(exported(root, format_name, hide_answers=True), tmp_path / "back")
    assert contents(tmp_path / "back", ("train", "val")) == contents(root, ("train", "val"))
    for full, public in zip(mrt_bench.load(root), mrt_bench.load(tmp_path / "back"), strict=True):
        for field in ("question_id", "question", "view", "image_bytes", "camera"):
            assert getattr(public, field) == getattr(full, field)
        assert public.record == Question(full.question_id, full.scene.index, full.view, full.question)
        assert [view.name for view in public.scene.views] == ["cam0", "cam1", "cam2", "cam3"]
        assert all((view.camera is None) == (name == "marker_set") for view in public.scene.views)


def test_hiding_over_an_open_export_leaves_none_of_it(standard_set, exported, copy_of):
    out = copy_of(exported(standard_set, "clevr"))
    export_set(standard_set, out, "clevr", hide_answers=True, overwrite=True)
    assert files_of(out) == files_of(exported(standard_set, "clevr", hide_answers=True))


def test_a_seed_that_came_with_an_import_is_hidden_too(standard_set, copy_of, tmp_path):
    export_set(change_secrets(copy_of(standard_set)), tmp_path / "open", "clevr", images=False)
    for path in (tmp_path / "open").glob("*/*.json"):
        edit_json(path, lambda file: file["info"].update(random_state=SECRET_SEED, license="cc0-1.0"))
    manifest = import_set(tmp_path / "open", tmp_path / "data")
    assert msgspec.json.encode(manifest).count(str(SECRET_SEED).encode()) == 2
    export_set(tmp_path / "data", tmp_path / "hidden", "clevr", hide_answers=True)
    assert not any(str(SECRET_SEED)[:-1].encode() in content for content in files_of(tmp_path / "hidden").values())
    assert read_json(tmp_path / "hidden/scenes/CLEVR_test_scenes.json")["info"]["license"] == "cc0-1.0"


def test_only_a_guessable_seed_gets_a_warning(standard_set, copy_of, tmp_path, capsys):
    export_set(standard_set, tmp_path / "a", "clevr", images=False, hide_answers=True)
    assert "small enough to guess" in capsys.readouterr().err
    export_set(change_secrets(copy_of(standard_set)), tmp_path / "b", "clevr", images=False, hide_answers=True)
    assert "Warning" not in capsys.readouterr().err


def test_plain_clevr_keeps_its_one_image_and_its_ids_do_not_tell_answers(release, tmp_path):
    hidden = []
    for answer in ("yes", "no"):
        questions = release / "questions/CLEVR_test_questions.json"
        edit_json(questions, lambda file, answer=answer: [q.update(answer=answer) for q in file["questions"]])
        import_set(release, tmp_path / answer)
        assert Store(tmp_path / answer).question("test", 0).answer == answer
        export_set(tmp_path / answer, tmp_path / f"{answer}-out", "clevr", hide_answers=True)
        hidden.append(files_of(tmp_path / f"{answer}-out"))
    assert hidden[0] == hidden[1]
    assert hidden[0]["images/test/CLEVR_test_000001.png"] == files_of(release)["images/test/CLEVR_test_000001.png"]
