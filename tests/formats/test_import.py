import codecs
import json
import math
import shutil
from pathlib import Path

import h5py
import pytest
from commands import refusal, run
from format_checks import (
    contents,
    edit_json,
    files_of,
    read_json,
    two_object_question,
    two_object_questions,
    two_object_scene,
    two_object_scenes,
    write_json,
)
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import mrt_bench
from mrt_bench.dataset.build_questions import build_questions
from mrt_bench.dataset.formats import FORMATS
from mrt_bench.dataset.formats.export import export_set
from mrt_bench.dataset.formats.importer import import_set
from mrt_bench.dataset.store import Store
from mrt_bench.dataset.writer import StoreWriter
from mrt_bench.errors import UserError
from mrt_bench.questions.executor import execute

OUTSIDE_DATA = Path(__file__).parents[3] / "shared" / "data"
SCENES, QUESTIONS = "scenes/CLEVR_val_scenes.json", "questions/CLEVR_val_questions.json"


def test_released_clevr(release, tmp_path):
    before = files_of(release)
    result = run("mrt-import", release, "--data", tmp_path / "data")
    assert result.stdout.startswith("Imported 5 scenes (3 val, 2 test) with images and 6 questions")
    assert files_of(release) == before
    item = mrt_bench.load(tmp_path / "data", "val")[2]
    assert (item.answer, item.view, item.camera, item.image[0, 0].tolist()) == ("1", "cc", None, [2, 0, 0])
    assert item.scene.canonical_azimuth_deg == -90
    assert item.scene.source["pixel_coords"] == {"cc": [[3, 4, 10.5], [9, 3, 11.5]]}
    # The cube is left of the ball from two of the four sides.
    assert (item.record.question_type, item.record.rotation_critical, item.record.template) == (
        "count",
        True,
        "family/7",
    )
    test = mrt_bench.load(tmp_path / "data", "test")
    assert [(item.answer, item.image[0, 0, 0]) for item in test] == [(None, 0), (None, 0), (None, 1)]
    assert len({item.question_id for item in test}) == 3
    assert "CC BY 4.0" in test.store.manifest.source_info["license"]


@pytest.mark.skipif(not OUTSIDE_DATA.is_dir(), reason="needs a sample of the real CLEVR")
def test_real_clevr(tmp_path):
    import_set(OUTSIDE_DATA, tmp_path / "data")
    items = mrt_bench.load(tmp_path / "data", "val")
    assert len(items) == 1000
    for item in items:
        assert execute(item.record.program, item.scene.objects, item.scene.canonical_azimuth_deg) == item.answer
        assert "relationships" not in item.scene.source


def test_generator_output_with_a_file_for_each_scene(tmp_path, capsys):
    for index in (10, 9):
        write_json(tmp_path / f"output/scenes/CLEVR_new_{index}.json", two_object_scene("new", index))
    answers = [(9, True), (9, 0), (9, 2.0), (10, "maybe")]
    questions = [two_object_question("new", index, function_key="type", answer=answer) for index, answer in answers]
    questions = [{**question, "template_filename": "one_hop.json"} for question in questions]
    write_json(tmp_path / "output/CLEVR_questions.json", {"info": {"split": "new"}, "questions": questions})
    import_set(tmp_path / "output", tmp_path / "data")
    assert "went to train" in capsys.readouterr().err
    found = [(q.scene_index, q.answer, q.template) for q in Store(tmp_path / "data").questions("train")]
    assert found == [(0, "yes", "one_hop/7"), (0, "0", "one_hop/7"), (0, "2", "one_hop/7"), (1, "maybe", "one_hop/7")]
    assert import_set(tmp_path / "output", tmp_path / "other", split="test").scene_counts["test"] == 2


@pytest.fixture
def published(tmp_path):
    """CLEVR-MRT in small. Scene 1 is val, which only the metadata says."""
    root = tmp_path / "clevr-mrt"
    for folder, numbers in (("train-val/2", (0, 1)), ("train-val/10", (2,)), ("test/0", (0,))):
        (root / folder / "images").mkdir(parents=True)
        scenes, questions = [], []
        for number in numbers:
            scenes.append({})
            for camera, shade in (("cam10", 200), ("cc", 0), ("cam2", 100)):
                stem = f"CLEVR_train-clevr_s{number:06d}_{camera}"
                scene = two_object_scene("train-clevr", number, f"{stem}.png")
                scene["cam_params"] = [0, -9 if camera == "cc" else 9, 5, 1, 0, 0 if camera == "cc" else math.pi]
                scenes[-1][camera] = {k: v for k, v in scene.items() if camera == "cc" or k != "directions"}
                Image.new("L", (8, 8), shade).save(root / folder / f"images/{stem}.jpg")
            name = scenes[-1]["cc"]["image_filename"]
            questions += [two_object_question("train-clevr", number, name, "type", 1)] * 20
        write_json(root / folder / "scenes.json", {"info": {}, "scenes": scenes})
        write_json(root / folder / "questions.json", {"info": {}, "questions": questions})
    (root / "metadata").mkdir()
    with h5py.File(root / "metadata/valid_questions.h5", "w") as file:
        file["image_filenames"] = [b"CLEVR_train-clevr_s000001_cc.png"]
    return root


def test_published_clevr_mrt(published, tmp_path):
    import_set(published, tmp_path / "data")
    store = Store(tmp_path / "data")
    numbers = {
        split: [scene.source["image_index"] for scene in store.scenes(split)] for split in ("train", "val", "test")
    }
    assert numbers == {"train": [0, 2], "val": [1], "test": [0]}
    assert [view.name for view in store.scene("val", 0).views] == ["cc", "cam2", "cam10"]
    items = mrt_bench.load(tmp_path / "data", "val")
    assert {(item.view, item.image[0, 0, 0]) for item in items} == {("cam2", 100), ("cam10", 200)}
    assert {(item.answer, item.record.egocentric_answer, item.record.angle_deg) for item in items} == {("1", "0", -180)}
    one_folder = import_set(published / "train-val/2", tmp_path / "part")
    assert one_folder.scene_counts == {"train": 1, "val": 1, "test": 0}


def test_published_metadata_that_is_missing_damaged_or_elsewhere(published, tmp_path, capsys):
    path = published / "metadata/valid_questions.h5"
    path.rename(tmp_path / "elsewhere.h5")
    assert import_set(published, tmp_path / "data").scene_counts["val"] == 0
    assert "all count as train" in capsys.readouterr().err
    with h5py.File(path, "w") as file:
        file["image_filenames"] = h5py.ExternalLink(tmp_path / "elsewhere.h5", "image_filenames")
    with pytest.raises(UserError, match="of its own"):
        import_set(published, tmp_path / "other")
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UserError, match="cannot be read"):
        import_set(published, tmp_path / "other")


def test_a_scenes_file_can_be_given_questions_later(release, tmp_path):
    data = tmp_path / "data"
    assert import_set(release / SCENES, data).question_settings is None
    run("mrt-import", release / SCENES, "--questions", release / QUESTIONS, "--data", data)
    assert [item.image[0, 0, 0] for item in mrt_bench.load(data, "val")] == [0, 1, 2]


def test_made_questions_outlive_the_mending_of_their_scenes(release, tmp_path):
    data, options = tmp_path / "data", {"question_files": [release / QUESTIONS], "images": False}
    import_set(release / SCENES, data, **options)
    assert build_questions(data, workers=1, overwrite=True)["val"] > 3
    before = contents(data)
    next(data.glob("scenes/*.h5")).unlink()
    import_set(release / SCENES, data, **options)
    assert contents(data) == before


@pytest.mark.parametrize("dropped", [("image_filename",), ("image_index",), ("split",), ("split", "image_filename")])
def test_questions_find_their_scenes_in_any_order_by_name_or_number(tmp_path, capsys, dropped):
    scenes = write_json(tmp_path / "s.json", two_object_scenes(3)["scenes"])
    questions = [two_object_question("val", index, answer=str(index)) for index in (2, 0, 1, 0)]
    questions = write_json(tmp_path / "q.json", [{k: v for k, v in q.items() if k not in dropped} for q in questions])
    questions.write_bytes(codecs.BOM_UTF8 + questions.read_bytes())
    import_set(scenes, tmp_path / "data", question_files=[questions])
    assert [(q.scene_index, q.answer) for q in Store(tmp_path / "data").questions("val")] == [
        (index, str(index)) for index in (0, 0, 1, 2)
    ]
    assert "not in the order of their scenes" in capsys.readouterr().err


@pytest.mark.parametrize("numbers", [(0, 1, 2), (70, 5, 31), (0, 0, 1)])
def test_predictions_go_by_the_sources_numbers_or_are_refused(tmp_path, numbers):
    scenes = write_json(tmp_path / "s.json", two_object_scenes(3)["scenes"])
    questions = [
        two_object_question("val", index, answer=str(index)) | {"question_index": number}
        for index, number in zip((2, 0, 1), numbers, strict=True)
    ]
    import_set(scenes, data := tmp_path / "data", question_files=[write_json(tmp_path / "q.json", questions)])
    records = [{"question_index": question["question_index"], "answer": question["answer"]} for question in questions]
    if len(set(numbers)) == 3:
        assert mrt_bench.score(records, data, split="val").correct == 3
    else:
        with pytest.raises(UserError, match="same number"):
            mrt_bench.score(records, data, split="val")
    with pytest.raises(UserError, match="either order"):
        mrt_bench.score(["2", "0", "1"], data, split="val")


def test_an_interrupted_or_damaged_import_is_mended(tmp_path, monkeypatch):
    source = tmp_path / "source"
    write_json(source / SCENES, two_object_scenes(250))
    write_json(source / QUESTIONS, two_object_questions(250))
    import_set(source, tmp_path / "whole")
    save = StoreWriter.save
    for saves in range(1, 7):
        left = [None] * saves
        with monkeypatch.context() as patch, pytest.raises(IndexError, match="empty list"):
            patch.setattr(StoreWriter, "save", lambda writer, left=left: (left.pop(), save(writer)))
            import_set(source, data := tmp_path / f"stopped-{saves}")
        with pytest.raises(UserError, match=r"unfinished.*mrt-import"):
            mrt_bench.load(data, "val")
        import_set(source, data)
        assert files_of(data) == files_of(tmp_path / "whole")
    (data / "questions/val-000100-000199.h5").unlink()
    (data / "scenes/val-000000-000099.h5").write_bytes(b"junk")
    untouched = (data / "scenes/val-000100-000199.h5").stat().st_ino
    import_set(source, data)
    assert files_of(data) == files_of(tmp_path / "whole")
    assert (data / "scenes/val-000100-000199.h5").stat().st_ino == untouched


def test_a_folder_that_holds_another_set_is_refused(release, scenes_only_set, copy_of, tmp_path):
    rendered = copy_of(scenes_only_set)
    assert "another data set" in refusal("mrt-import", release, "--data", rendered)
    assert contents(rendered) == contents(scenes_only_set)
    import_set(release, data := tmp_path / "data")
    before = files_of(data)
    with pytest.raises(UserError, match="other images"):
        import_set(release, data, images=False)
    edit_json(release / QUESTIONS, lambda file: file["questions"][0].update(answer="0"))
    with pytest.raises(UserError, match="other questions"):
        import_set(release, data)
    assert files_of(data) == before


def test_the_source_is_not_written_to(release):
    before = files_of(release)
    for source, data in ((release, release), (release, release / "data"), (release / SCENES, release)):
        with pytest.raises(UserError, match="would change the source"):
            import_set(source, data)
    assert files_of(release) == before


@pytest.mark.parametrize("name", ["../../../private.png", "..\\..\\private.png", "C:private.png", "ABSOLUTE"])
def test_image_names_stay_in_the_folder(release, tmp_path, name):
    Image.new("RGB", (12, 8)).save(tmp_path / "private.png")
    name = name.replace("ABSOLUTE", str(tmp_path / "private.png"))
    edit_json(release / SCENES, lambda file: file["scenes"][0].update(image_filename=name))
    with pytest.raises(UserError, match="points outside its folder"):
        import_set(release / SCENES, tmp_path / "data")


def test_a_link_out_of_the_folder_is_followed_only_when_named(release, tmp_path):
    shutil.move(release / "images", tmp_path / "big-disk")
    (release / "images").symlink_to(tmp_path / "big-disk")
    with pytest.raises(UserError, match="leads outside"):
        import_set(release, tmp_path / "data")
    assert import_set(release, tmp_path / "data", image_dir=release / "images").resolution_px == (12, 8)


def test_missing_images_are_counted(release, tmp_path, capsys):
    (release / "images/val/CLEVR_val_000001.png").unlink()
    import_set(release, tmp_path / "data")
    assert "no image for 1 of the views in val" in capsys.readouterr().err
    assert [item.image is None for item in mrt_bench.load(tmp_path / "data", "val")] == [False, True, False]


@pytest.mark.parametrize(
    ("image_format", "size_px", "cut", "message"),
    [
        ("png", (12, 8), 20, "not a whole"),
        ("jpeg", (12, 8), 4, "not a whole"),
        ("bmp", (12, 8), 0, "not a whole"),
        ("png", (8, 8), 0, "one size"),
    ],
)
@pytest.mark.parametrize("number", [0, 2])
def test_a_bad_image_stops_the_import_until_it_is_replaced(
    release, tmp_path, image_format, size_px, cut, message, number
):
    path = release / f"images/val/CLEVR_val_{number:06d}.png"
    good = path.read_bytes()
    Image.new("RGB", size_px).save(path, image_format)
    path.write_bytes(path.read_bytes()[: -cut or None])
    with pytest.raises(UserError, match=message):
        import_set(release, tmp_path / "data")
    path.write_bytes(good)
    import_set(release, tmp_path / "data")
    assert mrt_bench.load(tmp_path / "data", "val")[number].image_bytes == good


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        (SCENES, lambda s: s[1]["objects"][0].update(color="pink"), "scene 1 of .*color is 'pink'"),
        (SCENES, lambda s: s[1]["objects"][0].pop("3d_coords"), "scene 1 of .*3d_coords"),
        (SCENES, lambda s: s[1]["objects"][0].update({"3d_coords": ["nan", 0, 0]}), "scene 1 of .*3d_coords"),
        (SCENES, lambda s: s[1].update(objects=s[1]["objects"] * 51), "length <= 100"),
        (SCENES, lambda s: s[2].pop("directions"), "no `directions`"),
        (SCENES, lambda s: s[0].update(views=[{"name": "../cam0"}]), "a view is named"),
        (SCENES, lambda s: s.append(s[0]), "repeats the scene"),
        (SCENES, lambda s: s.append(two_object_scene("valB", 7)), "'val' and 'valB' would both become val"),
        (SCENES, lambda s: s.pop(), "question 2 of .*not among the scenes"),
        (QUESTIONS, lambda q: q[1].pop("question"), "question 1 of .*`question`"),
        (QUESTIONS, lambda q: q[1]["program"][1].update(inputs=[4]), "question 1 of .*not an earlier node"),
        (QUESTIONS, lambda q: q[1].update(view="cam3"), "asked on view 'cam3'"),
        (QUESTIONS, lambda q: [x.update(question_id="val-0-0-ab", view="cc") for x in q], "two questions have the id"),
    ],
)
def test_bad_records_are_named_and_nothing_is_written(release, tmp_path, file, change, message):
    edit_json(release / file, lambda content: change(content[file.split("/")[0]]))
    with pytest.raises(UserError, match=message):
        import_set(release, tmp_path / "data")
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (json.dumps(two_object_scenes(2)).encode()[:-40], "not a whole scenes file"),
        (json.dumps(two_object_scenes(2)).encode("utf-16"), "UTF-8"),
        (json.dumps(two_object_questions(2)).encode(), "--questions"),
        (b'{"scenes": []}', "hold no scenes"),
        (b'{"scenes": [1]}', "scene 0 of"),
        (b"[" * 100_000, "nested too deeply"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused(tmp_path, content, message):
    (tmp_path / "scenes.json").write_bytes(content)
    with pytest.raises(UserError, match=message):
        import_set(tmp_path / "scenes.json", tmp_path / "data")


@settings(max_examples=12)
@given(text=st.text(min_size=1), answer=st.text(min_size=1, max_size=20), format_name=st.sampled_from(FORMATS))
def test_any_text_survives_an_export(tmp_path_factory, text, answer, format_name):
    folder = tmp_path_factory.mktemp("text")
    write_json(folder / "source" / SCENES, two_object_scenes(1))
    write_json(folder / "source" / QUESTIONS, [two_object_question("val", 0, answer=answer) | {"question": text}])
    import_set(folder / "source", folder / "data")
    export_set(folder / "data", folder / "out", format_name)
    import_set(folder / "out", folder / "back")
    question = Store(folder / "back").question("val", 0)
    assert (question.text, question.answer) == (text, answer)
    assert all(path.read_bytes().isascii() and read_json(path) for path in (folder / "out").rglob("*.json"))
