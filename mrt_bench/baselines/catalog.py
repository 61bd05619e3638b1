"""The baselines by name. Each module is imported only when it is run, so that listing them loads nothing."""

from typing import NamedTuple


class Baseline(NamedTuple):
    module: str  # with `predict(store, split, questions)`, which returns one answer for each question
    supervision: str  # as on the leaderboard
    summary: str


BASELINES = {
    "majority": Baseline("mrt_bench.baselines.majority", "answers", "Always the train split's commonest answer."),
}
