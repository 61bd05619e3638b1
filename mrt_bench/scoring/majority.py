"""The answer to give when nothing is known about a question."""

from collections import Counter

from mrt_bench.dataset.manifest import Manifest
from mrt_bench.scoring.marking import MARKINGS


def majority_answer(manifest: Manifest) -> str | None:
    """The train split's commonest answer, the first in the alphabet if several tie; None if it has no answers."""
    counts: Counter[str] = Counter()
    for shard in manifest.shards_of("questions", "train"):
        counts.update(shard.answer_counts)
    by_answer: Counter[str] = Counter()
    for spelling, count in counts.items():  # an imported set may have several for one answer
        by_answer[MARKINGS[manifest.task].normalise(spelling) or spelling] += count
    return max(sorted(by_answer), key=by_answer.__getitem__, default=None)
