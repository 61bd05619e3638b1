"""Solvers that know a scene and its programs, but not which of the four frames is canonical.

Each scores the frames by some clue and answers in the best one; a tie earns the mean over the tied frames.
Whatever is learnt is learnt on the even scenes, and every figure is measured on the odd ones.
"""

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmarks.questions import make_scenes
from mrt_bench.dataset.build_questions import build_questions
from mrt_bench.dataset.store import Store
from mrt_bench.questions.executor import SIGNATURES
from mrt_bench.questions.facts import SceneFacts
from mrt_bench.questions.record import Node, Question
from mrt_bench.scenes.relations import FRAME_TURNS_DEG, directions
from mrt_bench.scenes.scene import Scene

CLUES = ("ill posed", "votes", "idle", "empty", "members", "likelihood", "near view", "depth", "overlaps")
OVERLAP_WIDTH = 0.7  # two objects this near to one line of sight may hide each other


@dataclass
class Case:
    """A scene's questions. The canonical frame is frame 0, which no solver may use."""

    right: np.ndarray  # [question, frame]: whether answering in that frame is right
    clues: np.ndarray  # [question, frame, clue]

    def clue(self, name: str) -> np.ndarray:
        return self.clues[..., CLUES.index(name)]

    def credit(self, scores: np.ndarray) -> float:
        """How many answers are right, given scores by frame, or by question and frame."""
        scores = np.where(self.clue("ill posed"), -np.inf, scores)
        best = scores >= scores.max(axis=1, keepdims=True) - 1e-9
        return float(((self.right & best).sum(axis=1) / best.sum(axis=1)).sum())


def question_clues(facts: SceneFacts, question: Question, seen: Counter) -> list:
    """[clue][frame], for the clues up to "near view"."""
    frames, program = facts.frames, question.program
    answers = frames.answers(program)
    idle = np.zeros(4)
    for position, node in enumerate(program):
        if node.function == "relate":
            without = frames.answers((*program[:position], Node("scene"), *program[position + 1 :]))
            idle += [a == b for a, b in zip(answers, without, strict=True)]
    outputs = zip(program, frames.run(program)[0], strict=True)
    sets = [frames.lanes(output) for node, output in outputs if SIGNATURES[node.function].output == "set"]
    sizes = np.array([[lane.bit_count() for lane in lanes] for lanes in sets])
    return [
        [answer is None for answer in answers],
        [answers.count(answer) for answer in answers],
        idle,
        (sizes == 0).sum(axis=0),
        sizes.mean(axis=0),
        [math.log(seen[question.template, answer] + 1) for answer in answers],
        np.cos(np.radians(np.subtract(FRAME_TURNS_DEG, question.angle_deg or 0))),
    ]


def layout_clues(scene: Scene) -> list:
    """[clue][frame]: how far back the objects stand, and how many pairs line up."""
    centres = np.array([thing.position[:2] for thing in scene.objects])
    axes = [directions(scene.canonical_azimuth_deg + turn) for turn in FRAME_TURNS_DEG]
    across = [centres @ axis["left"] for axis in axes]
    return [
        [(centres @ axis["behind"]).mean() for axis in axes],
        [(abs(x[:, None] - x) < OVERLAP_WIDTH).sum() / len(x) for x in across],
    ]


def read_cases(store: Store, limit: int) -> list[Case]:
    count = min(limit, store.scene_count("train"))
    asked = [store.scene_questions("train", index) for index in range(count)]
    seen = Counter((question.template, question.answer) for questions in asked[::2] for question in questions)
    cases = []
    for index, questions in enumerate(asked):
        facts = SceneFacts(store.scene("train", index))
        right = [[answer == q.answer for answer in facts.frame_answers(q.program)] for q in questions]
        layout = layout_clues(facts.scene)
        clues = np.array([question_clues(facts, q, seen) + layout for q in questions], float)
        cases.append(Case(np.array(right, bool).reshape(-1, 4), clues.reshape(-1, len(CLUES), 4).transpose(0, 2, 1)))
    return cases


def learn(cases: list[Case]) -> Callable[[Case], np.ndarray]:
    """Softmax regression over the four frames, on each clue summed over the scene's questions."""
    sums = np.array([case.clues.sum(axis=0) for case in cases])
    sums -= sums.mean(axis=1, keepdims=True)
    scale = sums.std(axis=(0, 1)) + 1e-6
    features, weights = sums / scale, np.zeros(len(CLUES))
    for _ in range(500):
        chances = np.exp(features @ weights)
        chances /= chances.sum(axis=1, keepdims=True)
        weights += 0.3 * (features[:, 0] - np.einsum("sf,sfc->sc", chances, features)).mean(axis=0)
    return lambda case: case.clues.sum(axis=0) / scale @ weights


def solvers(training: list[Case]) -> dict[str, Callable[[Case], np.ndarray]]:
    return {
        "Any frame in which the question is well posed": lambda case: np.zeros(4),
        "Commonest answer (camera-blind)": lambda case: case.clue("votes"),
        "Rarest answer": lambda case: -case.clue("votes"),
        "Likeliest answer for the family": lambda case: case.clue("likelihood"),
        "Fewest idle relations": lambda case: -case.clue("idle"),
        "Fewest empty sets": lambda case: -case.clue("empty"),
        "Nearest to the view shown": lambda case: case.clue("near view"),
        "Whole scene: most questions well posed": lambda case: -case.clue("ill posed").sum(axis=0),
        "Whole scene: fewest idle relations": lambda case: -case.clue("idle").sum(axis=0),
        "Whole scene: fewest empty sets": lambda case: -case.clue("empty").sum(axis=0),
        "Whole scene: likeliest answers": lambda case: case.clue("likelihood").sum(axis=0),
        "Layout: fewest objects in line": lambda case: -case.clue("overlaps"),
        "Layout: objects nearest to the camera": lambda case: -case.clue("depth"),
        "All of these clues, weighted by regression": learn(training),
    }


def measure(root: Path, limit: int) -> dict[str, str]:
    """Accuracy in per cent, with its standard error over scenes."""
    cases = read_cases(Store(root), limit)
    scored = [case for case in cases[1::2] if len(case.right)]
    counts = np.array([len(case.right) for case in scored])
    results = {}
    for name, solver in solvers(cases[::2]).items():
        credits = np.array([case.credit(solver(case)) for case in scored])
        accuracy = credits.sum() / counts.sum()
        results[name] = f"{100 * accuracy:.1f} ± {100 * np.linalg.norm(credits - accuracy * counts) / counts.sum():.1f}"
    return results | {"Questions scored": f"{counts.sum():,}"}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, nargs="+", help="sets with questions; the default makes two")
    parser.add_argument("--scenes", type=int, default=2000, help="how many to make, or at most to read")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        roots = options.data or [make_scenes(Path(folder, n), n, options.scenes) for n in ("standard", "strict")]
        for root in [] if options.data else roots:
            build_questions(root)
        columns = [measure(root, options.scenes) for root in roots]
    print(f"| Solver | {' | '.join(root.name for root in roots)} |\n|---|{'---|' * len(roots)}")
    for name in columns[0]:
        print(f"| {name} | {' | '.join(column[name] for column in columns)} |")


if __name__ == "__main__":
    main()
