import json
import shutil

import numpy as np
import pytest
from commands import refusal, run
from PIL import Image
from vqa_files import file_names, write_vqa

import mrt_bench
from mrt_bench.dataset import writer
from mrt_bench.dataset.formats.importer import import_set
from mrt_bench.dataset.manifest import FORMAT_VERSION, Manifest, read_manifest
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError

QUESTIONS, ANNOTATIONS = file_names("val")


def records(path, key):
    return {record["question_id"]: record for record in json.loads(path.read_text())[key]}


def change(path, key, edit):
    content = json.loads(path.read_text())
    edit(content[key])
    path.write_text(json.dumps(content))


@pytest.fixture
def source(tmp_path):
    return write_vqa(tmp_path / "source", splits=["val"])


def test_every_question_arrives_with_its_answers_and_its_image(vqa_set):
    source = vqa_set.parent / "source"
    asked, annotated = records(source / QUESTIONS, "questions"), records(source / ANNOTATIONS, "annotations")
    items = mrt_bench.load(vqa_set, "val")
    assert [item.record.source_index for item in items] == list(asked)
    for item in items:
        question, annotation = asked[item.record.source_index], annotated[item.record.source_index]
        assert (item.question, item.answer) == (question["question"], annotation["multiple_choice_answer"])
        assert item.record.human_answers == tuple(said["answer"] for said in annotation["answers"])
        assert (item.record.question_type, item.program, item.camera) == (annotation["answer_type"], [], None)
        with Image.open(source / f"val2014/COCO_val2014_{question['image_id']:012d}.jpg") as image:
            assert np.abs(item.image.astype(int) - np.array(image.convert("RGB"))).max() <= 2
        assert item["image"].shape == (48, 48, 3)
    assert len({item.image.shape for item in items}) == 4
    assert items.store.manifest.source_info["license"] == "CC0"


def test_v1_in_its_tools_folders_with_a_test_split_that_has_no_answers(tmp_path):
    source = write_vqa(tmp_path / "source", version=1, annotated=["train", "val"])
    for folder, pattern in (("Images/mscoco", "*201?"), ("Questions", "*questions*"), ("Annotations", "*_annot*")):
        paths = [path for path in source.glob(pattern) if path.name != "Questions"]
        (source / folder).mkdir(parents=True)
        for path in paths:
            path.rename(source / folder / path.name)
    test = source / "Questions" / file_names("test", 1)[0]
    shutil.copy(test, test.with_name(test.name.replace("OpenEnded", "MultipleChoice")))
    dev = shutil.copy(test, test.with_name(test.name.replace("test", "test-dev")))
    dev.write_text(dev.read_text().replace('"test2015"', '"test-dev2015"'))

    result = run("mrt-import", source, "--data", tmp_path / "data")
    assert "56 scenes (40 train, 8 val, 8 test) with images and 224 questions" in result.stdout
    assert result.stderr.count("Left out") == 2 and "Warning" not in result.stderr
    assert mrt_bench.load(tmp_path / "data", "train")[0].answer in ("yes", "no")
    with pytest.raises(UserError, match="hides the answers"):
        mrt_bench.score(["yes"] * 32, tmp_path / "data")
    import_set(dev, tmp_path / "dev")
    assert mrt_bench.load(tmp_path / "dev")[0].image.shape == (36, 48, 3)


def test_train_and_val_are_enough(tmp_path):
    import_set(write_vqa(tmp_path / "source", splits=["train", "val"]), tmp_path / "data")
    majority = ("mrt-baseline", "run", "majority", "--data", "data")
    assert "--split val" in refusal(*majority, cwd=tmp_path)
    assert "Answer type" in run(*majority, "--split", "val", cwd=tmp_path).stdout
    assert run("mrt-view", "--data", "data", cwd=tmp_path).stdout == "view-val-000000.png\n"
    assert "holds VQA" in refusal("mrt-questions", "--data", "data", "--overwrite", cwd=tmp_path)


def test_images_may_lie_elsewhere_and_what_is_absent_is_named(source, tmp_path, capsys):
    images = (source / "val2014").rename(tmp_path / "coco")
    (source / ANNOTATIONS).unlink()
    assert import_set(source, tmp_path / "bare").resolution_px is None
    warnings = capsys.readouterr().err
    assert "--images DIR" in warnings and f"found no {ANNOTATIONS}" in warnings
    assert import_set(source, tmp_path / "data", image_dir=images).resolution_px == (48, 48)


def test_an_import_mends_itself(vqa_set, copy_of):
    root = copy_of(vqa_set)
    (root / "questions/val-000000-000007.h5").unlink()
    import_set(vqa_set.parent / "source", root)
    assert list(Store(root).questions("val")) == list(Store(vqa_set).questions("val"))


@pytest.mark.parametrize(
    ("name", "key", "edit", "cause"),
    [
        (QUESTIONS, "questions", lambda rows: rows.append(rows[0]), "two questions with the id 1009000"),
        (QUESTIONS, "questions", lambda rows: rows[1].pop("question"), "missing required field `question`"),
        (ANNOTATIONS, "annotations", lambda rows: rows.pop(), "lacks 1 of the questions"),
        (ANNOTATIONS, "annotations", lambda rows: rows.append(rows[0]), "twice"),
        (ANNOTATIONS, "annotations", lambda rows: rows[0].update(image_id=5), "it is of image 5"),
        (ANNOTATIONS, "annotations", lambda rows: rows[0].update(answers=[]), "length >= 2"),
    ],
)
def test_faults_are_named_and_nothing_is_written(source, tmp_path, name, key, edit, cause):
    change(source / name, key, edit)
    with pytest.raises(UserError, match=cause):
        import_set(source, tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_two_versions_in_one_folder_need_a_choice(source, tmp_path):
    shutil.copy(source / QUESTIONS, source / file_names("val", 1)[0])
    with pytest.raises(UserError, match="--questions"):
        import_set(source, tmp_path / "data")
    import_set(source, tmp_path / "data", question_files=[source / QUESTIONS])
    assert mrt_bench.load(tmp_path / "data", "val")[0].answer


def test_a_long_import_saves_the_manifest_less_and_less_often(tmp_path, monkeypatch):
    saved, write = [], writer.write_manifest
    monkeypatch.setattr(writer, "UNSAVED_SHARE", 0.25)
    monkeypatch.setattr(writer, "write_manifest", lambda root, m: (saved.append(len(m.shards)), write(root, m)))
    store = writer.StoreWriter(tmp_path, Manifest(FORMAT_VERSION, {"train": 50}, None, False))
    with pytest.raises(KeyboardInterrupt), store.saving_sparingly():
        for start in reversed(range(50)):
            store.put_questions("train", start, start + 1, [])
        raise KeyboardInterrupt
    assert sum(saved) < 5 * 50  # against 25 × 50 with a save after each
    assert [shard.start for shard in read_manifest(tmp_path).shards] == list(range(50))
