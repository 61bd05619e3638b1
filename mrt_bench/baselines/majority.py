"""The baseline that looks at nothing."""

from collections.abc import Sequence

from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError
from mrt_bench.questions.record import Question
from mrt_bench.scoring.majority import majority_answer


def predict(store: Store, split: str, questions: Sequence[Question]) -> list[str]:
    if (answer := majority_answer(store.manifest)) is None:
        raise UserError(
            f"majority is fitted on the train split, and {store.root} has no train answers: use a set that has some."
        )
    return [answer] * len(questions)
