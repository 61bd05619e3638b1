"""Whatever is done to a file, its reader gives a usable result or a UserError."""

import contextlib
import copy
import csv
import io
import json
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import mrt_bench
from mrt_bench.dataset.formats.export import export_set
from mrt_bench.dataset.formats.importer import import_set
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.examples import example
from mrt_bench.questions.executor import SIGNATURES, execute
from mrt_bench.questions.templates import BUILT_IN_FOLDER, load_families
from mrt_bench.scoring.scorer import Scorer

STORED = Path(__file__).parent / "store/format-1"
WORDS = [*SIGNATURES, "filter_unique", "relate_filter", "<Z>", "<R>", "Size", "NULL", "red", "cc", "cam0", "val", ""]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-2, 9)
    | st.sampled_from([10**30, 1e308, -0.5, *WORDS])
    | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(WORDS), inner, max_size=2),
    max_leaves=3,
)
often = settings(max_examples=150, suppress_health_check=[HealthCheck.too_slow])


def places(document):
    keys = document if isinstance(document, dict) else range(len(document)) if isinstance(document, list) else ()
    for key in keys:
        yield document, key
        yield from places(document[key])


def mangled(data, document):
    """With one value dropped, replaced, or swapped for another of the same file."""
    document = copy.deepcopy(document)
    spots, rng = list(places(document)), data.draw(st.randoms(use_true_random=True))
    (parent, key), (other, other_key) = rng.choice(spots), rng.choice(spots)
    how = data.draw(st.sampled_from(["replace", "replace", "drop", "copy"]))
    if how == "drop":
        del parent[key]
    else:
        parent[key] = data.draw(VALUES) if how == "replace" else copy.deepcopy(other[other_key])
    return json.dumps(document)


@contextlib.contextmanager
def scratch():
    with tempfile.TemporaryDirectory() as name:
        try:
            yield Path(name)
        except UserError as error:
            assert "\n" not in str(error) and ":" in str(error)


@often
@given(st.data(), st.sampled_from(["one_hop", "single_and", "comparison", "compare_integer"]))
def test_templates(data, name):
    template = data.draw(st.sampled_from(json.loads((BUILT_IN_FOLDER / f"{name}.json").read_bytes())))
    with scratch() as folder:
        (folder / "mine.json").write_text(mangled(data, [template]))
        for family in load_families(folder):
            if question := example(family, "paper", 0):
                assert question.answer and not any(each["name"] in question.text for each in template["params"])


@pytest.fixture(scope="module")
def export(tmp_path_factory):
    out = tmp_path_factory.mktemp("mangled") / "export"
    export_set(STORED, out, "clevr", images=False)
    return {kind: json.loads((out / kind / f"CLEVR_test_{kind}.json").read_bytes()) for kind in ("scenes", "questions")}


@often
@given(data=st.data(), victim=st.sampled_from(["scenes", "questions"]))
def test_imports(export, data, victim):
    with scratch() as folder:
        for kind, content in export.items():
            (folder / f"{kind}.json").write_text(mangled(data, content) if kind == victim else json.dumps(content))
        import_set(folder / "scenes.json", folder / "data", question_files=[folder / "questions.json"])
        store = Store(folder / "data")
        kept = [(q, store.scene(split, q.scene_index)) for split in ("train", "test") for q in store.questions(split)]
        assert len(kept) == len(json.loads((folder / "questions.json").read_text())["questions"])
        for question, scene in kept:
            assert question.view in [view.name for view in scene.views]
            if question.program and scene.canonical_azimuth_deg is not None:
                execute(question.program, scene.objects, scene.canonical_azimuth_deg)
        export_set(folder / "data", folder / "again", "clevr")


@often
@given(st.data())
def test_the_manifest(data):
    with scratch() as folder:
        for kind in ("scenes", "questions"):
            (folder / kind).symlink_to(STORED / kind)
        (folder / "manifest.json").write_text(mangled(data, json.loads((STORED / "manifest.json").read_bytes())))
        read, true = ([(item.question, item.answer) for item in mrt_bench.load(root)] for root in (folder, STORED))
        assert read == true


@pytest.fixture(scope="module")
def scorer(standard_set):
    return Scorer(Store(standard_set), "test")


def written(records, form):
    if form in ("object", "list"):
        return json.dumps(records if form == "list" else {each["question_id"]: each["answer"] for each in records})
    if form == "lines":
        return "".join(json.dumps(each) + "\n" for each in records)
    writer = csv.DictWriter(text := io.StringIO(), list(records[0]), delimiter=form)
    writer.writeheader()
    writer.writerows(records)
    return text.getvalue()


@often
@given(data=st.data(), form=st.sampled_from(["object", "list", "lines", ",", ";", "\t"]))
def test_predictions(scorer, data, form):
    """A whole file scores what a plain count gives, and a local injury changes at most the answers that it touches."""
    truth = {question.question_id: question.answer for question in scorer.store.questions("test")}
    rng = data.draw(st.randoms(use_true_random=True))
    given_answers = {key: rng.choice([truth[key], "yes", 'so, "red";\nno']) for key in rng.sample(list(truth), 20)}
    right = sum(answer == truth[key] for key, answer in given_answers.items())
    content = written([{"question_id": key, "answer": answer} for key, answer in given_answers.items()], form).encode()
    with tempfile.TemporaryDirectory() as name:
        (path := Path(name, "predictions")).write_bytes(content)
        assert scorer.score(scorer.outcomes(path)).correct == right
        start = rng.randrange(len(content))
        path.write_bytes(content[:start] + data.draw(st.binary(max_size=3)) + content[start + rng.randint(0, 9) :])
        with scratch():
            assert abs(scorer.score(scorer.outcomes(path)).correct - right) <= 2
