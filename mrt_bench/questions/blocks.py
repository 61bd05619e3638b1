"""Making the questions on a block of scenes. Families and answers are balanced within it, in scene order."""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from random import Random
from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from mrt_bench.questions.facts import SceneFacts
from mrt_bench.questions.families import Family
from mrt_bench.questions.policies import POLICIES, Draft
from mrt_bench.questions.record import Program, Question, question_id, scene_digest
from mrt_bench.questions.search import Search
from mrt_bench.questions.wording import word
from mrt_bench.scenes.scene import Scene
from mrt_bench.scenes.seeds import seeded

SAMPLER_VERSION = 1  # raise it with any change that alters the questions, so that old sets are not extended with new
BLOCK_SCENES = 250  # as in the original, whose spread of answers depends on it
LAGGING_SHARE = 0.5  # of the mean usage; a family below it takes second-best questions
MAX_FAILURES = 100  # in a row; then a family rests until the next block, so that a hopeless one costs little


@dataclass(frozen=True)
class Block:
    """All that a worker needs. A block's questions start with those of any block that it starts with."""

    scenes: Sequence[Scene]
    sightings: Sequence[NDArray[np.int32] | None]
    resolution_px: tuple[int, int] | None
    families: Sequence[Family]
    policy: str
    per_scene: int
    seed: int

    def __str__(self) -> str:
        return f"making questions on {self.scenes[0].split} scenes {self.scenes[0].index} to {self.scenes[-1].index}"


def make_questions(block: Block) -> list[Question]:
    sampler = _Sampler(block)
    questions: list[Question] = []
    for scene, sightings in zip(block.scenes, block.sightings, strict=True):
        questions += sampler.questions(SceneFacts(scene, sightings, block.resolution_px))
    return questions


class _Sampler:
    def __init__(self, block: Block) -> None:
        self._block = block
        self._policy = POLICIES[block.policy]()
        self._usage = {family.name: 0.0 for family in block.families}
        self._failures = {family.name: 0 for family in block.families}

    def questions(self, facts: SceneFacts) -> Iterator[Question]:
        scene = facts.scene
        if not (views := self._policy.views(facts)):
            return
        # Views have a stream of their own, since which of them qualify depends on the pictures.
        rng, view_rng = (seeded(self._block.seed, name, scene.split, scene.index) for name in ("questions", "scored"))
        digest = scene_digest(scene)
        for number, (program, (family, text)) in enumerate(self._ask(facts, rng).items()):
            answers = facts.frame_answers(program)
            view = scene.views[view_rng.choice(views)].name
            name = question_id(scene, digest, number, text, view, answers[0])
            yield facts.complete(Question(name, scene.index, view, text, answers[0], program, family.name), answers)

    def _ask(self, facts: SceneFacts, rng: Random) -> dict[Program, tuple[Family, str]]:
        asked: dict[Program, tuple[Family, str]] = {}
        for family, draft in self._drafts(self._policy.search(facts, rng), asked, rng):
            asked[draft.program] = family, word(family.wordings, draft.values, rng)
            self._usage[family.name] += draft.usage
            if len(asked) == self._block.per_scene:
                break
        return asked

    def _drafts(self, search: Search, asked: Container[Program], rng: Random) -> Iterator[tuple[Family, Draft]]:
        """One from each family, the least used first, and round again while any family has more."""
        families = [family for family in self._block.families if self._failures[family.name] < MAX_FAILURES]
        lagging = LAGGING_SHARE * fmean(self._usage.values())
        while families:
            waiting, families = sorted(families, key=lambda each: (self._usage[each.name], rng.random())), []
            reserve = []
            for family in waiting:
                draft = self._policy.draft(search, family, asked)
                self._failures[family.name] = 0 if draft else self._failures[family.name] + 1
                if not draft:
                    continue
                families.append(family)
                if draft.second_best and self._usage[family.name] >= lagging:
                    reserve.append((family, draft))
                else:
                    yield family, draft
            yield from ((family, draft) for family, draft in reserve if draft.program not in asked)
