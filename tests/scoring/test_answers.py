import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mrt_bench.questions.record import ANSWERS
from mrt_bench.scoring.answers import normalise_answer

SPELLINGS = {
    "yes": [True, "True", "Yes.", "**yes**", " YES!\n", '"yes"', np.True_, "\uff39\uff45\uff53\u3002"],
    "no": [False, "FALSE", "No"],
    "0": [0, "none", "Zero", 0.0],
    "1": [1, 1.0, "one"],
    "3": [3, 3.0, "3.0", "3,0", "3.", "three", np.int64(3), np.float32(3), "So it is\n$\\boxed{3}$."],
    "25": ["25"],
    "42": ["42!"],
    "gray": ["Grey", "It is not red.\n**Answer:** Grey\n", "Let me look. Final answer: gray."],
    "metal": ["shiny", "Metallic"],
    "rubber": ["matte"],
    "large": ["big"],
    "small": ["tiny"],
    "sphere": ["a ball", "The **sphere**.", "<think>Answer: cube</think> sphere"],
    "cube": ["<answer>cube</answer>", "block", "Use <answer>...</answer>. Answer: <answer>\na block\n</answer>"],
}
UNREADABLE = [
    *(None, "", " ", [], ["red"], {"answer": "red"}, float("nan"), float("inf"), 2.5, -3, 10**400, np.array([3])),
    *("red or blue", "red, blue", "yes/no", "red?", "not red", "maybe red", "reddish", "y", "A", "a red cube"),
    *("-3", ".5", "3.5", "1,000", "2 3", "~3", "~~red~~", "the one", "9" * 5000, "I cannot tell."),
    *("<answer>red or blue</answer>", "<answer>red</answer> or blue", "<answer>red</answer><answer>blue</answer>"),
    *("<answer>cub", "<think>Answer: cube", "Answer: red\nor else blue", "The wrong answer: red"),
]


@pytest.mark.parametrize("answer", SPELLINGS)
def test_spellings(answer):
    assert [normalise_answer(raw) for raw in SPELLINGS[answer]] == [answer] * len(SPELLINGS[answer])


def test_no_guesses():
    assert [raw for raw in UNREADABLE if normalise_answer(raw) is not None] == []


def test_every_answer_reads_as_itself():
    assert tuple(map(normalise_answer, ANSWERS)) == ANSWERS


@given(st.permutations(ANSWERS), st.sampled_from([" or ", " and ", " ", "/", "\n", ", "]), st.booleans())
def test_two_answers_are_none(answers, joint, marked):
    hedge = joint.join(answers[:2])
    assert normalise_answer(f"<answer>{hedge}</answer>" if marked else hedge) is None


@given(st.text() | st.floats() | st.integers())
def test_reading_twice_changes_nothing(raw):
    answer = normalise_answer(raw)
    assert normalise_answer(answer) == answer
