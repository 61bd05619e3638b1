"""The answer to give when nothing is known about a question."""

from collections import Counter

from mrt_bench.dataset.manifest import Manifest


def majority_answer(manifest: Manifest) -> str | None:
    """The train split's commonest answer, the first in the alphabet if several tie; None if it has no answers."""
    counts: Counter[str] = Counter()
    for shard in manifest.shards_of("questions", "train"):
        counts.update(shard.answer_counts)
    return max(sorted(counts), key=counts.__getitem__, default=None)
