import json
import re
from collections import Counter
from random import Random

import pytest

from mrt_bench.questions.templates import BUILT_IN_FOLDER, load_families
from mrt_bench.questions.wording import SYNONYMS, word
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.relations import RELATIONS

VALUE_OF = {value: value for values in (*ATTRIBUTES.values(), RELATIONS) for value in values}
VALUE_OF |= {synonym: value for value, synonyms in SYNONYMS.items() for synonym in synonyms if value != "thing"}


def test_each_family_has_three_or_more_wordings_and_no_duplicates():
    """The original repeats a wording within a template."""
    wordings = []
    for path in BUILT_IN_FOLDER.glob("*.json"):
        for template in [] if "schema" in path.name else json.loads(path.read_bytes()):
            assert len(template["text"]) >= 3
            wordings += template["text"]
    assert len(set(wordings)) == len(wordings) >= 270


def test_text_names_exactly_the_programs_values(questions_of_all_families):
    for question in questions_of_all_families:
        text = re.sub(r", (large or small|rubber or metal)\?", "", question.text)
        named = [VALUE_OF.get(token.removesuffix("s")) for token in re.findall(r"\w+", text)]
        assert Counter(filter(None, named)) == Counter(v for node in question.program for v in node.value_inputs), text


def test_sentences_are_tidy_and_use_every_synonym(questions_of_all_families):
    for question in questions_of_all_families:
        assert re.fullmatch(r"[A-Z][a-z]*([,.]? [A-Za-z]+)*\?", question.text)
        assert not re.search(r"\ba [aeiou]|\ban [^aeiou]|\b(\w+) \1\b", question.text), question.text
    everything = " ".join(question.text for question in questions_of_all_families)
    assert all(f" {synonym}" in everything for synonyms in SYNONYMS.values() for synonym in synonyms)


@pytest.mark.parametrize(
    ("wording", "values", "expected"),
    [
        ("Is there a <C> <S>?", {"<S>": "thing"}, {"Is there a thing?", "Is there an object?"}),
        ("Is there an <C> <S> ?", {"<C>": "red", "<S>": "cylinder"}, {"Is there a red cylinder?"}),
        ("<C> <S>s [here], or not?", {"<S>": "cylinder"}, {"Cylinders, or not?", "Cylinders here, or not?"}),
        ("A [odd] <S>?", {"<S>": "cylinder"}, {"An odd cylinder?", "A cylinder?"}),
    ],
)
def test_articles_plurals_and_optional_parts(wording, values, expected):
    assert {word([wording], values, Random(seed)) for seed in range(30)} == expected


def test_no_sentence_pattern_is_the_original_generators(released):
    def pattern(text):
        text = re.sub(r"((to|on) the )?(left|right)( side)? of|in front of|behind", "R", text.lower())
        tokens = [t for t in re.findall(r"\w+", text) if t.removesuffix("s") not in (*VALUE_OF, "thing", "object")]
        return " ".join(tokens).replace(" that is", "").replace(" that are", "")

    theirs = {pattern(question["question"]) for question in released[1]}
    for family in load_families():
        relations = {step.relation: "behind" for step in family.steps if step.relation}
        for wording in family.wordings:
            assert pattern(word([wording], relations, Random(0))) not in theirs, wording
