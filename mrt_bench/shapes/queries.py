"""The 244 questions: their words, their layouts, their answers and their splits."""

from itertools import product
from typing import NamedTuple

from mrt_bench.questions.record import Node, Program
from mrt_bench.scenes.seeds import seeded
from mrt_bench.shapes.grid import CELLS, COLORS, SHAPES, Grid

ATTRIBUTES = (*COLORS, *SHAPES)
STEPS = {"left": (0, -1), "right": (0, 1), "above": (-1, 0), "below": (1, 0)}  # in rows and columns
IMAGES_PER_QUERY = 64
# By stratum. Val and test each have the published test split's 5, 9 and 2 questions of sizes 4, 5 and 6. Drawing
# the first five without regard to their kind would move a split's share of "no" by many points from seed to seed.
STRATA = ("same attribute", "rival attributes", "colour and shape", "one relation", "two relations")
QUERY_COUNTS = {"train": (6, 8, 12, 126, 60), "val": (0, 2, 3, 9, 2), "test": (0, 2, 3, 9, 2)}
SCENE_COUNTS = {split: IMAGES_PER_QUERY * sum(counts) for split, counts in QUERY_COUNTS.items()}


class Query(NamedTuple):
    """Is there a `subject` at the end of `relations`, taken from a `landmark`? The last relation applies first."""

    subject: str
    relations: tuple[str, ...]
    landmark: str

    @property
    def text(self) -> str:
        relations = [f"{name} of" if name in ("left", "right") else name for name in self.relations]
        landmark = _noun(self.landmark) if relations or self.landmark in SHAPES else self.landmark
        return " ".join(["is", _noun(self.subject), *relations, landmark])

    @property
    def program(self) -> Program:
        nodes = [Node("find", (), (self.subject,)), Node("find", (), (self.landmark,))]
        for relation in reversed(self.relations):
            nodes.append(Node("transform", (len(nodes) - 1,), (relation,)))
        return (*nodes, Node("and", (0, len(nodes) - 1)), Node("exist", (len(nodes),)))

    @property
    def stratum(self) -> str:
        if self.relations:
            return "one relation" if len(self.relations) == 1 else "two relations"
        if (self.subject in COLORS) != (self.landmark in COLORS):
            return "colour and shape"
        return "same attribute" if self.subject == self.landmark else "rival attributes"  # always yes, or always no

    def answer(self, grid: Grid) -> str:
        cells = find(grid, self.landmark)
        for down, right in (STEPS[relation] for relation in reversed(self.relations)):
            moved = ((row + down, column + right) for row, column in cells)
            cells = {(row, column) for row, column in moved if 0 <= row < CELLS and 0 <= column < CELLS}
        return "yes" if cells & find(grid, self.subject) else "no"


def _noun(attribute: str) -> str:
    return f"a {attribute} shape" if attribute in COLORS else f"a {attribute}"


def find(grid: Grid, attribute: str) -> set[tuple[int, int]]:
    return {(figure.row, figure.column) for figure in grid if attribute in (figure.color, figure.shape)}


def split_queries(seed: int) -> dict[str, list[Query]]:
    """No query is in two splits. Scene `i` of a split is asked its query `i % len(queries)`."""
    rng = seeded(seed, "shapes queries")
    queries: dict[str, list[Query]] = {split: [] for split in QUERY_COUNTS}
    chains = [chain for length in range(3) for chain in product(STEPS, repeat=length)]
    possible = [Query(*parts) for parts in product(ATTRIBUTES, chains, ATTRIBUTES)]
    for number, stratum in enumerate(STRATA):
        pool = [query for query in possible if query.stratum == stratum]
        rng.shuffle(pool)
        for split, counts in QUERY_COUNTS.items():
            queries[split] += [pool.pop() for _ in range(counts[number])]
    for own in queries.values():
        rng.shuffle(own)  # so that any first part of a split mixes the sizes
    return queries
