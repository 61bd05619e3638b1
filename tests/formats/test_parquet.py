import io
import subprocess
import sys

import pyarrow.parquet as pq
import pytest
from format_checks import contents, read_json
from PIL import Image

import mrt_bench
from mrt_bench.dataset.formats import write_parquet
from mrt_bench.dataset.formats.export import export_set
from mrt_bench.dataset.formats.importer import import_set
from mrt_bench.errors import UserError


@pytest.mark.parametrize("name", ["standard_set", "marker_set"])
def test_a_question_row_holds_what_the_loader_gives(request, exported, name):
    root = request.getfixturevalue(name)
    rows = pq.read_table(exported(root, "parquet") / "data/test-00000-of-00001.parquet").to_pylist()
    for row, item in zip(rows, mrt_bench.load(root), strict=True):
        assert (row["question_id"], row["question"], row["answer"]) == (item.question_id, item.question, item.answer)
        assert (row["image"]["bytes"], row["program"]) == (item.image_bytes, item.program)
        assert row["cam_params"] == (item.camera and list(item.camera))


def test_many_shards_come_back_whole_and_a_missing_one_is_named(standard_set, tmp_path, monkeypatch):
    monkeypatch.setattr(write_parquet, "GROUP_ROWS", 7)
    monkeypatch.setattr(write_parquet, "SHARD_BYTES", 100_000)
    export_set(standard_set, tmp_path / "out", "parquet")
    import_set(tmp_path / "out", tmp_path / "back")
    assert contents(tmp_path / "back") == contents(standard_set)
    first, *others = sorted((tmp_path / "out/data").glob("train-*"))
    assert first.name == f"train-00000-of-{len(others) + 1:05d}.parquet"
    others[0].unlink()
    with pytest.raises(UserError, match=f"has {len(others)} of the {len(others) + 1} train files"):
        import_set(tmp_path / "out", tmp_path / "other")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-20]), "cannot be read"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"JFIF", b"JFIX")), "cannot be read"),
        (lambda path: pq.write_table(pq.read_table(path).drop_columns("view"), path), "other columns"),
        (lambda path: path.unlink(), "no rows in views/"),
    ],
)
def test_damaged_files_are_refused(standard_set, exported, copy_of, tmp_path, damage, message):
    out = copy_of(exported(standard_set, "parquet"))
    damage(out / "views/train-00000-of-00001.parquet")
    with pytest.raises(UserError, match=message):
        import_set(out, tmp_path / "back")


def test_a_licence_stays_text_in_the_card(scenes_only_set, exported):
    licence = 'mine"\nconfigs: []\n```\n<script>'
    out = exported(scenes_only_set, "parquet", images=False, licence=licence)
    lines = (out / "README.md").read_text(encoding="utf-8").splitlines()
    assert 'license: "other"' in lines
    assert not {"configs: []", "<script>"} & set(lines)
    assert read_json(out / "croissant.json")["license"] == licence


@pytest.mark.parametrize("options", [{}, {"hide_answers": True}, {"images": False}])
def test_datasets_loads_it(standard_set, scenes_only_set, exported, tmp_path, monkeypatch, options):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    datasets = pytest.importorskip("datasets")
    out, item = str(exported(standard_set, "parquet", **options)), mrt_bench.load(standard_set)[3]
    loaded = datasets.load_dataset(out, cache_dir=tmp_path)
    assert loaded.num_rows == {split: len(mrt_bench.load(standard_set, split)) for split in ("train", "val", "test")}
    row = loaded["test"][3]
    assert (row["question_id"], row["answer"]) == (item.question_id, None if "hide_answers" in options else item.answer)
    if "images" not in options:
        assert row["image"].tobytes() == Image.open(io.BytesIO(item.image_bytes)).tobytes()
    assert datasets.load_dataset(out, "scenes", split="train", cache_dir=tmp_path).num_rows == 19
    views = datasets.load_dataset(str(exported(scenes_only_set, "parquet", **options)), cache_dir=tmp_path)
    assert views["test"].num_rows == (40 if "hide_answers" in options else 50)


def test_mlcroissant_validates_it_and_reads_its_records(standard_set, exported):
    mlcroissant = pytest.importorskip("mlcroissant")
    path = exported(standard_set, "parquet") / "croissant.json"
    command = [sys.executable, "-m", "mlcroissant.scripts.validate", "--jsonld", path]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "warning" not in result.stderr.lower()
    item = mrt_bench.load(standard_set)[0]
    records = {row["questions/question_id"].decode(): row for row in mlcroissant.Dataset(path).records("questions")}
    assert records[item.question_id]["questions/answer"].decode() == item.answer
    assert records[item.question_id]["questions/image"].size == (160, 120)
