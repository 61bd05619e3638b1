import signal
import subprocess
import sys
from dataclasses import replace

import pytest
from commands import refusal, run
from question_helpers import store_scenes, stored

from mrt_bench.dataset.build_questions import build_questions
from mrt_bench.dataset.manifest import QuestionSettings
from mrt_bench.dataset.store import Store
from mrt_bench.dataset.writer import StoreWriter, locked
from mrt_bench.errors import UserError
from mrt_bench.questions.examples import trial_scene

COUNTS = {"train": 260, "val": 30, "test": 200}  # four blocks
FEW = ("--per-scene", 3, "--test-per-scene", 2)
# The command, killed when its second shard is on disk but not yet in the manifest.
KILLED_MIDWAY = """
import signal
from mrt_bench.cli.questions import main
from mrt_bench.dataset.writer import StoreWriter

def save(writer, save=StoreWriter.save):
    if sum(shard.kind == "questions" for shard in writer.manifest.shards) == 2:
        signal.raise_signal(signal.SIGKILL)
    save(writer)

StoreWriter.save = save
main()
"""


def question_files(root):
    return {path.name: path.read_bytes() for path in (root / "questions").iterdir()}


@pytest.fixture(scope="module")
def bare(tmp_path_factory):
    return store_scenes(tmp_path_factory.mktemp("bare"), [trial_scene(index) for index in range(260)], COUNTS)


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = store_scenes(tmp_path_factory.mktemp("done"), [trial_scene(index) for index in range(260)], COUNTS)
    assert "1,270 questions" in run("mrt-questions", "--data", root, *FEW, "--workers", 1).stdout
    return root


@pytest.fixture
def small(tmp_path, scenes):
    return store_scenes(tmp_path / "small", scenes, {"train": 4, "test": 2})


def test_a_killed_run_with_more_workers_resumes_to_the_same_questions(bare, undisturbed, copy_of):
    """The original's balance of answers depends on how the work was split."""
    root = copy_of(bare)
    arguments = [sys.executable, "-c", KILLED_MIDWAY, "--data", root, *FEW, "--workers", 1]
    assert subprocess.run(list(map(str, arguments)), capture_output=True).returncode == -signal.SIGKILL
    assert (len(question_files(root)), Store(root).question_count("train")) == (2, 750)
    with pytest.raises(UserError, match="unfinished"):
        Store(root).require_finished(questions=True)
    run("mrt-questions", "--data", root, *FEW, "--workers", 3)
    assert stored(root) == stored(undisturbed)
    assert question_files(root).keys() == question_files(undisturbed).keys()


def test_a_cluster_makes_the_same_questions(bare, undisturbed, copy_of):
    distributed = pytest.importorskip("distributed")
    root, here = copy_of(bare), "127.0.0.1:0"
    with distributed.LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        protocol="tcp://",
        host="127.0.0.1",
        dashboard_address=here,
        worker_dashboard_address=here,
    ) as cluster:
        run("mrt-questions", "--data", root, *FEW, "--scheduler", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks >= 4
    assert stored(root) == stored(undisturbed)


@pytest.mark.parametrize("policy", ["paper", "strict"])
def test_extending_a_set_changes_no_question(small, scenes, policy):
    build_questions(small, policy=policy, workers=1)
    before, longer = stored(small), {"train": 9, "val": 1, "test": 2}
    build_questions(store_scenes(small, scenes, longer), policy=policy, workers=1)
    after = stored(small)
    assert after["train"][:40] == before["train"]
    assert after["test"] == before["test"]
    assert [len(after[split]) for split in longer] == [90, 10, 10]
    assert len(question_files(small)) == 3


def test_damaged_and_missing_shards_are_named_and_made_again(undisturbed, copy_of):
    root = copy_of(undisturbed)
    damaged, missing = root / "questions/train-000250-000259.h5", root / "questions/val-000000-000029.h5"
    content = bytearray(damaged.read_bytes())
    content[len(content) // 2] ^= 1
    damaged.write_bytes(content)
    missing.unlink()
    notes = run("mrt-questions", "--data", root, *FEW).stderr
    assert f"{damaged} is damaged" in notes
    assert f"{missing} is missing" in notes
    assert "0/40 scenes" in notes
    assert stored(root) == stored(undisturbed)


def test_other_settings_need_overwrite(small):
    build_questions(small, seed=4, workers=1)
    before = question_files(small)
    assert "--seed 4" in refusal("mrt-questions", "--data", small)
    assert question_files(small) == before
    old_ids = {question.question_id for question in stored(small)["test"]}
    run("mrt-questions", "--data", small, "--overwrite")
    assert not old_ids & {question.question_id for question in stored(small)["test"]}


def test_imported_questions_need_overwrite(small):
    with locked(small):
        writer = StoreWriter(small)
        writer.manifest.question_settings = QuestionSettings("imported")
        writer.put_questions("train", 1, 3, [])
    with pytest.raises(UserError, match=r"imported.*--overwrite"):
        build_questions(small)
    assert build_questions(small, overwrite=True, workers=1) == {"train": 40, "val": 0, "test": 10}


def test_hidden_scene_graphs_are_refused(tmp_path, scenes):
    root = store_scenes(tmp_path, [replace(scenes[0], objects=(), canonical_azimuth_deg=None)], {"test": 1})
    with pytest.raises(UserError, match="no scene graph"):
        build_questions(root, overwrite=True)


def test_an_unfinished_set_and_a_second_writer_are_refused(small):
    with locked(small):
        assert "another command" in refusal("mrt-questions", "--data", small)
        writer = StoreWriter(small)
        writer.manifest.scene_counts["train"] += 1
        writer.save()
    with pytest.raises(UserError, match="unfinished"):
        build_questions(small)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ((), "no data set"),
        (("--per-scene", 0), "--per-scene"),
        (("--test-per-scene", 10**9), "--test-per-scene"),
        (("--policy", "strikt"), "strict"),
        (("--templates", "nowhere"), "nowhere"),
        (("--list-templates", "--templates", "."), "no .json file"),
    ],
)
def test_bad_input_leaves_nothing_behind(tmp_path, options, cause):
    assert cause in refusal("mrt-questions", *options, cwd=tmp_path)
    assert not any(tmp_path.iterdir())


def test_one_size_drops_the_questions_about_size(tmp_path, scenes):
    large = [replace(s, objects=tuple(replace(thing, size="large") for thing in s.objects)) for s in scenes[:20]]
    build_questions(store_scenes(tmp_path, large, {"train": 20}), workers=1)
    names = {question.template for question in stored(tmp_path)["train"]}
    assert len(names) == 37
    assert not any("size" in name for name in names)


def test_presets_choose_the_policy_and_the_families(mini_set, strict_set):
    mini = {question.template for question in stored(mini_set)["train"]}
    assert mini == {f"one_hop/{name}" for name in ("count", "exist", "query_color", "query_material", "query_shape")}
    for root in (mini_set, strict_set):
        store = Store(root)
        assert store.question_count("test") > 0
        for question in store.questions("test"):
            scene = store.scene("test", question.scene_index)
            assert question.rotation_critical
            assert store.sightings(scene)[scene.view_position(question.view), :, 0].min() > 10
