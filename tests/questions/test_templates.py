import copy
import json
import shutil
from collections import Counter

import pytest
from commands import refusal, run
from question_helpers import ask, naive_outputs, store_scenes, stored

from mrt_bench.errors import UserError
from mrt_bench.questions.templates import BUILT_IN_FOLDER, load_families

TYPES = {"Z": "Size", "C": "Color", "M": "Material", "S": "Shape", "R": "Relation"}


def template(text, nodes, *constraints):
    """In the original generator's form, from nodes written as (type, inputs, side inputs)."""
    names = dict.fromkeys(name for *_, side in nodes for name in side.split())
    return {
        "text": [text],
        "params": [{"type": TYPES[name[1]], "name": name} for name in names],
        "nodes": [{"type": t, "inputs": i} | ({"side_inputs": side.split()} if side else {}) for t, i, side in nodes],
        "constraints": [{"type": kind, "params": list(params)} for kind, *params in constraints],
    }


START = [("scene", [], ""), ("filter_unique", [0], "<Z> <C> <M> <S>")]
COUNT = template(
    "Tally the <Z2> <C2> <M2> <S2>s [that lie] <R> the <Z> <C> <M> <S>?",
    [*START, ("relate_filter_count", [1], "<R> <Z2> <C2> <M2> <S2>")],
    ("NULL", "<C2>"),
)
NEVER = COUNT | {"constraints": [{"type": "OUT_NEQ", "params": [1, 1]}]}
PLAIN = template("Color of the <Z> <C> <M> <S>?", [*START, ("query_color", [1], "")])


@pytest.fixture
def folder(tmp_path):
    def write(*templates, content=None):
        (tmp_path / "templates").mkdir(exist_ok=True)
        (tmp_path / "templates" / "mine.json").write_bytes(content or json.dumps(templates).encode())
        return tmp_path / "templates"

    return write


def test_the_built_in_families_fit_the_schema():
    families = load_families(BUILT_IN_FOLDER)
    assert families == load_families()
    files = Counter((family.name.split("/")[0], family.is_spatial) for family in families)
    assert {name: (files[name, True] + files[name, False], files[name, True]) for name, _ in files} == {
        "zero_hop": (6, 0),
        "one_hop": (6, 6),
        "two_hop": (6, 6),
        "three_hop": (6, 6),
        "single_and": (5, 5),
        "single_or": (8, 3),
        "compare_integer": (9, 6),
        "comparison": (16, 12),
        "same_relate": (28, 0),
    }
    assert sum(family.is_spatial and family.asks_about_size for family in families) == 7


def test_our_programs_have_the_originals_shapes(released, questions_of_all_families):
    def shape(functions):
        return tuple(sorted(function for function in functions if not function.startswith("filter")))

    theirs = {(q["template_filename"][:-5], shape(n["type"] for n in q["program"])) for q in released[1]}
    assert {
        (q.template.split("/")[0], shape(n.function for n in q.program)) for q in questions_of_all_families
    } == theirs


def test_names_do_not_depend_on_order_or_on_other_files(tmp_path):
    """The original's family numbers differ between its release and its script."""
    templates = json.loads((BUILT_IN_FOLDER / "two_hop.json").read_bytes())
    (tmp_path / "two_hop.json").write_text(json.dumps(templates[::-1]))
    assert load_families(tmp_path)[::-1] == [f for f in load_families() if f.name.startswith("two_hop/")]


def test_null_keeps_a_parameter_empty(folder, scenes):
    def second_colors(one):
        programs = [q.program for q in ask(scenes[:10], load_families(folder(one)))]
        tails = [program[[node.function for node in program].index("relate") :] for program in programs]
        return sum(node.function == "filter_color" for tail in tails for node in tail)

    assert second_colors(COUNT) == 0
    assert second_colors(COUNT | {"constraints": []}) > 0


def test_out_neq_makes_outputs_differ(folder, scenes):
    nodes = [*START, ("scene", [], ""), ("filter_unique", [2], "<Z2> <C2> <M2> <S2>")]
    nodes += [("query_shape", [1], ""), ("query_shape", [3], ""), ("equal_shape", [4, 5], "")]

    def with_one_object(*constraints):
        one = template("<Z> <C> <M> <S> like <Z2> <C2> <M2> <S2>?", nodes, *constraints)
        count = 0
        for q in ask(scenes[:10], load_families(folder(one))):
            outputs = naive_outputs(q.program, scenes[q.scene_index].objects, 0)
            count += len({outputs[p] for p, node in enumerate(q.program) if node.function == "unique"}) == 1
        return count

    assert with_one_object(("OUT_NEQ", 1, 3)) == 0
    assert with_one_object() > 0


def test_a_forgotten_null_cannot_give_the_answer_away(folder, scenes):
    questions = ask(scenes[:10], load_families(folder(PLAIN)))
    assert len(questions) > 30
    assert not any(question.answer in question.text for question in questions)


def test_plain_functions_take_parameters_and_nodes_may_share_one(folder, scenes):
    nodes = [*START, ("relate", [1], "<R>"), ("filter_color", [2], "<C>"), ("exist", [3], "")]
    questions = ask(scenes[:30], load_families(folder(template("Any <C> one <R> the <Z> <C> <M> <S>?", nodes))))
    assert {question.answer for question in questions} == {"yes", "no"}
    for question in questions:
        first, second = (node.value_inputs for node in question.program if node.function == "filter_color")
        assert first == second


def test_duplicate_wordings_count_once(folder):
    assert len(load_families(folder(COUNT | {"text": COUNT["text"] * 2}))[0].wordings) == 1


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_windows_saves_them(folder, encoding):
    clean = load_families(folder(COUNT))
    assert load_families(folder(content=json.dumps([COUNT], indent=1).replace("\n", "\r\n").encode(encoding))) == clean


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("nodes", 1, "type"), "filter_uniq", r"nodes\[1\].*nearest is filter_unique"),
        (("nodes", 1, "inputs"), [2], r"nodes\[1\].*not an earlier node"),
        (("nodes", 1, "inputs"), ["0"], r"nodes\[1\].inputs\[0\].*integer"),
        (("nodes", 2, "inputs"), [0], r"nodes\[2\].*kind object"),
        (("nodes", 2, "type"), "relate_filter", r"nodes\[2\] is last.*not an answer"),
        (("nodes", 2, "side_inputs"), ["<Z2>"], r"nodes\[2\].*needs a Relation"),
        (("nodes", 1, "side_inputs"), ["<X>"], r"nodes\[1\].*<X>, which is not in params"),
        (("nodes", 1, "side_inputs"), ["<R>"], r"nodes\[1\].*no use for the Relation"),
        (("nodes", 2), {"type": "count", "inputs": [0]}, r"nodes\[1\] is the input of no other"),
        (("params", 0, "type"), "Weight", r"params\[0\].type.*Weight"),
        (("params", 1, "name"), "<Z>", r"params\[1\].*second time"),
        (("text", 0), "How many <R> it?", r"text\[0\] must use <C>"),
        (("text", 0), f"[{COUNT['text'][0]}", r"text\[0\].*brackets"),
        (("text", 0), f"<Z9> {COUNT['text'][0]}", r"text\[0\] uses <Z9>"),
        (("text", 0), f"\x1b[2J] {COUNT['text'][0]}", r"text\[0\].*cannot be printed"),
        (("text",), [], r"text: "),
        (("constraint",), [], r"'constraint' was unexpected"),
        (("constraints", 0, "type"), "NEQ", r"constraints\[0\].type.*OUT_NEQ"),
        (("constraints", 0, "params"), ["<R>"], r"constraints\[0\].*cannot be empty"),
        (("constraints", 0, "params"), ["<Q>"], r"constraints\[0\].*not in params"),
        (("constraints", 0), {"type": "OUT_NEQ", "params": [1, 7]}, r"constraints\[0\].*node 7"),
    ],
)
def test_a_bad_template_gets_its_file_position_and_cause(folder, path, value, message):
    bad = place = copy.deepcopy(COUNT)
    for key in path[:-1]:
        place = place[key]
    place[path[-1]] = value
    with pytest.raises(UserError, match=rf"mine\.json, template 1: .*{message}"):
        load_families(folder(COUNT, bad))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b" ", "not valid JSON"),
        (b'[\n{"text": ', "line 2"),
        (b"\x89PNG\r\n", "not valid JSON"),
        (b"{}", "a JSON list"),
        (b'[{"text": 1, "text": 2}]', "'text' twice"),
        (b"[" * 100_000, "nested too deeply"),
        (b" " * 2**21, "over 1 MiB"),
        (json.dumps([COUNT | {"name": "a"}] * 2).encode(), "is taken"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_is_named(folder, content, message):
    with pytest.raises(UserError, match=rf"mine\.json.*{message}"):
        load_families(folder(content=content))


def test_a_template_that_cannot_be_satisfied_is_reported(folder, scenes, tmp_path):
    root = store_scenes(tmp_path / "data", scenes, {"train": 5})
    assert "mine/0" in refusal("mrt-questions", "--data", root, "--templates", folder(NEVER))
    assert not (root / "questions").exists()
    notes = run("mrt-questions", "--data", root, "--templates", folder(NEVER, COUNT, PLAIN)).stderr
    assert "Template mine/0 gave no question" in notes
    assert "--all-families" in notes
    assert {question.template for question in stored(root)["train"]} == {"mine/1"}
    run("mrt-questions", "--data", root, "--templates", folder(COUNT, PLAIN), "--all-families", "--overwrite")
    assert {question.template for question in stored(root)["train"]} == {"mine/0", "mine/1"}


def test_listing_needs_no_data_set(folder, tmp_path):
    shutil.copytree(BUILT_IN_FOLDER, folder(NEVER), dirs_exist_ok=True)
    lines = run("mrt-questions", "--list-templates", "--templates", folder(NEVER), cwd=tmp_path).stdout.splitlines()
    assert Counter(line.split()[1] for line in lines) == {"spatial": 45, "non-spatial": 46}
    assert [line.split()[0] for line in lines if "?" not in line] == ["mine/0"]
    assert not (tmp_path / "mrt-data").exists()
