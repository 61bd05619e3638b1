"""Layouts from text and from programs, checked by running them on the true scenes."""

import pytest
from commands import run
from hypothesis import given
from hypothesis import strategies as st

from mrt_bench.baselines.examples import words_of
from mrt_bench.baselines.modular.experts import program_expert, text_expert
from mrt_bench.baselines.modular.rules import INSTANCES, photo_layout, scene_layout
from mrt_bench.dataset.store import Store
from mrt_bench.questions.record import Node
from mrt_bench.scenes.relations import relationships
from mrt_bench.scoring.answers import normalise_answer
from mrt_bench.shapes.queries import split_queries

INPUTS = {"find": 0, "transform": 1, "match": 1, "combine": 2, "describe": 1, "measure": 1, "compare": 2}


def written(layout):
    stack = []
    for module, word in layout:
        inputs = [stack.pop() for _ in range(INPUTS[module])][::-1]
        stack.append(f"{module}[{word}]" + (f"({', '.join(inputs)})" if inputs else ""))
    (whole,) = stack
    return whole


def answer_by_sets(layout, objects, related):
    """What the layout would answer if its modules were perfect."""
    stack = []
    for module, word in layout:
        inputs = [stack.pop() for _ in range(INPUTS[module])][::-1]
        if module == "find":
            value = normalise_answer(word)
            result = {i for i, o in enumerate(objects) if value in (None, o.size, o.color, o.material, o.shape)}
        elif module == "transform":
            result = {j for i in inputs[0] for j in related[word][i]}
        elif module == "match":
            values = {getattr(objects[i], word) for i in inputs[0]}
            result = {i for i, o in enumerate(objects) if getattr(o, word) in values} - inputs[0]
        elif module == "combine":
            result = inputs[0] & inputs[1] if word == "and" else inputs[0] | inputs[1]
        elif module == "describe":
            result = " ".join(getattr(objects[i], word, "?") for i in inputs[0])
        elif module == "measure":
            result = str(len(inputs[0])) if word == "count" else "yes" if inputs[0] else "no"
        else:
            first, second = map(len, inputs)
            result = (
                "yes" if {"equal": first == second, "more": first > second, "fewer": first < second}[word] else "no"
            )
        stack.append(result)
    return stack.pop()


def test_perfect_modules_would_answer_every_question(scenes_only_set, strict_set, copy_of):
    families, every_kind = set(), copy_of(scenes_only_set)
    run("mrt-questions", "--data", every_kind, "--all-families", "--per-scene", 60)
    for store in map(Store, (every_kind, strict_set)):
        for question in store.questions("train"):
            scene = store.scene("train", question.scene_index)
            related = relationships(scene.objects, scene.canonical_azimuth_deg)
            layout = scene_layout(words_of(question.text))
            assert answer_by_sets(layout, scene.objects, related) == question.answer, (question.text, written(layout))
            families.add(question.template)
    assert len(families) == 90


def test_the_rules_give_each_shapes_question_its_program():
    names = {"and": ("combine", "and"), "exist": ("measure", "is")}
    queries = [query for split in split_queries(0).values() for query in split]
    assert len(queries) == 244
    for query in queries:
        wanted = tuple(names.get(node.function) or (node.function, *node.value_inputs) for node in query.program)
        assert scene_layout(words_of(query.text)) == wanted
        assert program_expert(query.program) == tuple(node.function for node in query.program)


@pytest.mark.parametrize(
    ("text", "wanted"),
    [
        ("What color is the truck?", "describe[color](find[truck])"),
        ("How many dogs are on the old sofa?", "describe[count](combine[and](find[dogs], find[old]))"),
        ("Where is it?", "describe[where](find[thing])"),
        ("Does the man smile?", "describe[is](combine[and](find[man], find[smile]))"),
    ],
)
def test_questions_about_photos(text, wanted):
    assert written(photo_layout(words_of(text))) == wanted
    assert text_expert(text) in (("find", "describe"), ("find", "find", "and", "describe"))


CUES = "the a red cubes thing shape left of it and or same color its what how many more number is , ? <unknown> é 7"


@given(st.lists(st.sampled_from(CUES.split()), max_size=30), st.sampled_from([scene_layout, photo_layout]))
def test_any_words_make_a_layout(words, rule):
    layout = rule(words)
    assert written(layout).startswith(("describe", "measure", "compare"))
    assert all(module == "find" or word in INSTANCES[module] for module, word in layout)


def chain(*functions, start=0):
    return [Node(f, (start + n - 1,) if n else ()) for n, f in enumerate(functions)]


@pytest.mark.parametrize(
    ("program", "wanted"),
    [
        (chain("scene", "count"), "scene count"),
        (chain("scene", "filter_size", "filter_color", "unique", "query_shape"), "find describe"),
        (
            chain("scene", "filter_size", "unique", "relate", "filter_color", "filter_shape", "exist"),
            "find transform filter exist",
        ),
        (chain("scene", "filter_size", "unique", "same_color", "count"), "find relocate count"),
        (
            [*chain("scene", "filter_size", "count"), *chain("scene", "count", start=3), Node("less_than", (2, 4))],
            "find scene less",
        ),
        (
            [*chain("scene", "filter_size", "unique", "query_color"), Node("equal_color", (3, 3))],
            "find find compare",
        ),
        (
            [*chain("scene", "filter_size"), Node("union", (1, 1)), Node("filter_color", (2,)), Node("count", (3,))],
            "find find or filter count",
        ),
        ([], ""),
    ],
)
def test_expert_layouts(program, wanted):
    assert " ".join(program_expert(tuple(program))) == wanted
