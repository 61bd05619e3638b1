"""The task under the real Inspect, with its mock model."""

import base64
import json
import zlib

import pytest
from commands import refusal, run

import mrt_bench
from mrt_bench.errors import UserError

inspect_ai = pytest.importorskip("inspect_ai")
from inspect_ai.model import ModelOutput, ModelUsage, get_model  # noqa: E402

SUBMISSION = ("--name", "Mock", "--supervision", "zero-shot", "--compute", "none")


@pytest.fixture(scope="module")
def evaluate(standard_set, tmp_path_factory):
    """Replies by question: right, right after reasoning, wrong, refused, or right but cut off."""
    items = {item.question: item for item in mrt_bench.load(standard_set)}

    def evaluate(task_args=(), fail=False, **options):
        shown, kinds = [], []

        def reply(messages, *_):
            item = items[messages[0].text.split("Question: ")[1].partition("\n")[0]]
            parts = [] if isinstance(messages[0].content, str) else messages[0].content
            shown.append((item, [base64.b64decode(p.image.partition(",")[2]) for p in parts if p.type == "image"]))
            kinds.append(zlib.crc32(item.question.encode()) % 5)
            if fail and len(kinds) == 3:
                raise ValueError("the provider is down")
            text = (
                f"{item.answer}.",
                f"From there, 2 cubes are on the left. No, wait.\n\nAnswer: {item.answer}",
                "Answer: 11",
                "I cannot help with that, no.",
                f"Answer: {item.answer}",
            )[kinds[-1]]
            output = ModelOutput.from_content("mock", text, "max_tokens" if kinds[-1] == 4 else "stop")
            output.usage = ModelUsage()  # or the mock downloads a tokeniser to count with
            return output

        (log,) = inspect_ai.eval(
            "mrt_bench/mrt",
            model=get_model("mockllm/model", custom_outputs=reply, memoize=False),
            task_args={"data": str(standard_set), **dict(task_args)},
            log_dir=str(tmp_path_factory.mktemp("logs")),
            display="none",
            **options,
        )
        return log, shown, kinds

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("inspect")))
        yield evaluate


@pytest.fixture(scope="module")
def whole_run(evaluate):
    return evaluate()


def shown_by_inspect(log):
    return {name: metric.value for name, metric in log.results.scores[0].metrics.items()}


def test_mrt_score_gets_the_number_that_inspect_showed(whole_run, standard_set):
    log, shown, kinds = whole_run
    assert set(kinds) == {0, 1, 2, 3, 4}
    assert all(images == [item.image_bytes] for item, images in shown)
    score = json.loads(run("mrt-score", log.location, "--data", standard_set, "--json").stdout)
    metrics = shown_by_inspect(log)
    assert score["accuracy"] == metrics["accuracy"] == sum(kind < 2 for kind in kinds) / 50
    assert score["unparsed"] == metrics["unparsed"] == sum(kind > 2 for kind in kinds)
    assert score["interval"] == [metrics["interval_low"], metrics["interval_high"]]
    assert (score["questions"], score["missing"], log.eval.task_version) == (50, 0, 1)
    assert score["run"] == {
        "harness": "inspect",
        "model": "mockllm/model",
        "prompt_version": 1,
        "control": None,
        "subset": None,
    }


@pytest.mark.parametrize("control", ["no-image", "canonical", "text"])
def test_each_control_shows_what_it_should_and_is_marked(evaluate, standard_set, control):
    log, shown, _ = evaluate({"control": control, "subset": 3})
    scenes = mrt_bench.load(standard_set, mode="scenes")
    for item, images in shown:
        assert images == ([scenes[item.scene.index].canonical.image_bytes] if control == "canonical" else [])
    assert len(shown) == 3
    assert mrt_bench.score(log.location, standard_set).run.control == control


def test_a_subset_is_marked_and_nothing_else_is_missing(evaluate, whole_run, standard_set, tmp_path):
    log, _, _ = evaluate({"subset": 12, "seed": 5}, log_format="json")
    score = mrt_bench.score(log.location, standard_set, against=whole_run[0].location)
    assert (score.questions, score.missing, score.accuracy) == (12, 0, shown_by_inspect(log)["accuracy"])
    assert (score.run.subset.split_questions, score.run.subset.seed) == (50, 5)
    assert (score.against.accuracy, score.against.only_this_correct) == (score.accuracy, 0)
    with pytest.raises(UserError, match="swap the two files"):
        mrt_bench.score(whole_run[0].location, standard_set, against=log.location)

    added = run("mrt-leaderboard", "add", log.location, "--data", standard_set, "--board", tmp_path, *SUBMISSION)
    assert "12 test questions (a subset)" in added.stdout
    run("mrt-leaderboard", "build", "--board", tmp_path)
    page = (tmp_path / "README.md").read_text()
    assert all(words in page for words in ("subset of 50 (seed 5)", "version 1", f"{score.accuracy:.2%}", "Zero-shot"))


@pytest.mark.parametrize(
    ("task_args", "options", "cause"),
    [({"subset": 12}, {"limit": 4}, "only some of the questions"), ({"subset": 2, "control": "text"}, {}, "easier")],
)
def test_the_leaderboard_refuses_what_cannot_be_ranked(evaluate, standard_set, tmp_path, task_args, options, cause):
    log, _, _ = evaluate(task_args, **options)
    assert mrt_bench.score(log.location, standard_set).accuracy == shown_by_inspect(log)["accuracy"]
    arguments = ("add", log.location, "--data", standard_set, "--board", tmp_path, *SUBMISSION)
    assert cause in refusal("mrt-leaderboard", *arguments)


def test_a_question_that_fails_counts_as_wrong_in_both(evaluate, standard_set):
    log, _, kinds = evaluate({"subset": 8}, fail=True, fail_on_error=False)
    score = mrt_bench.score(log.location, standard_set)
    del kinds[2]
    assert score.accuracy == shown_by_inspect(log)["accuracy"] == sum(kind < 2 for kind in kinds) / 8


def test_logs_that_cannot_be_scored_are_refused(evaluate, whole_run, standard_set, strict_set, tmp_path):
    with open(whole_run[0].location, "rb") as file:  # noqa: PTH123
        (tmp_path / "cut.eval").write_bytes(file.read(5000))
    (tmp_path / "empty.eval").touch()
    for path, root, cause in [
        (whole_run[0].location, strict_set, "another data set"),
        (tmp_path / "cut.eval", standard_set, "not a whole Inspect log"),
        (tmp_path / "empty.eval", standard_set, "not a whole Inspect log"),
        (evaluate({"subset": 4}, fail=True)[0].location, standard_set, "unfinished run"),
        (evaluate({"subset": 2}, epochs=2)[0].location, standard_set, "without --epochs"),
        (evaluate({"subset": 2}, score=False)[0].location, standard_set, "no scored samples"),
    ]:
        with pytest.raises(UserError, match=cause):
            mrt_bench.score(path, root)


@pytest.mark.parametrize(
    ("task_args", "cause"),
    [
        ({"control": "blind"}, "no control 'blind'"),
        ({"subset": 0}, "subset is 0"),
        ({"subset": "many"}, "subset is 'many'"),
        ({"seed": 1.5}, "seed is 1.5"),
        ({"split": "dev"}, "no split 'dev'"),
        ({"data": "nowhere"}, "-T data=DIR"),
    ],
)
def test_a_bad_option_is_named(standard_set, task_args, cause):
    from mrt_bench.vlm.task import PrerequisiteError, mrt

    with pytest.raises(PrerequisiteError) as error:
        mrt(**{"data": str(standard_set), **task_args})
    assert cause in error.value.message
