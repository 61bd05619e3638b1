"""How a kind of data set reads an answer, and what credit it gives for it."""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from mrt_bench.dataset.manifest import Task
from mrt_bench.questions.record import Question
from mrt_bench.scoring.answers import normalise_answer
from mrt_bench.scoring.free_form import consensus_credit, normalise_free_form


class Marking(NamedTuple):
    normalise: Callable[[object], str | None]
    credit: Callable[[Question, str], float]  # from 0 to 1, for a normalised answer


_human_spelling = lru_cache(2**18)(normalise_free_form)


def _by_consensus(question: Question, answer: str) -> float:
    return consensus_credit(answer, list(map(_human_spelling, question.human_answers)))


EXACT = Marking(normalise_answer, lambda question, answer: answer == question.answer)
CONSENSUS = Marking(normalise_free_form, _by_consensus)
MARKINGS: dict[Task, Marking] = {"clevr": EXACT, "shapes": EXACT, "vqa": CONSENSUS}


def true_answer(question: Question) -> str | None:
    """As the scorer spells it, for an answer vocabulary. CLEVR's spelling would make "sphere" of VQA's "ball"."""
    return _spelling(question.answer, bool(question.human_answers))


@lru_cache(2**16)
def _spelling(answer: str | None, free_form: bool) -> str | None:
    return (CONSENSUS if free_form else EXACT).normalise(answer) or answer
