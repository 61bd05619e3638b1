"""Why the solver's wrong answers are wrong. This reads the ground truth, after the predictions are written."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from accelerate import Accelerator
from torch import nn

from mrt_bench.baselines.batches import BatchMaker
from mrt_bench.baselines.examples import Selection
from mrt_bench.baselines.loop import loaded
from mrt_bench.baselines.run_folder import Measures
from mrt_bench.baselines.solver.hiding import in_canonical_frame
from mrt_bench.baselines.solver.model import Solver
from mrt_bench.baselines.solver.parser import parsed_exactly, program_of, true_tokens
from mrt_bench.baselines.solver.perception import Perceived
from mrt_bench.baselines.solver.reasoning import MARGIN, as_seen
from mrt_bench.questions.executor import Frames
from mrt_bench.questions.record import Program
from mrt_bench.scenes.scene import Scene

CAUSES = ("hidden object", "detection", "position", "parsing")
HIDDEN_BELOW_SHARE = 30 / (320 * 240)  # of the picture
MATCH_DISTANCE = 1.0
AT_ONCE = 32


def cause_in_scene(program: Program, answer: str, scene: Scene, hidden: Sequence[bool], found: Perceived) -> str:
    """The first of these steps from the truth towards what was seen that loses the right answer.

    Take away the hidden objects that were not found; take the detections, but at their true places; take their places.
    """
    places = in_canonical_frame(scene)
    feet = [(x, y, 0.0) for x, y in places.tolist()]
    detections = [each for each in found.detections if each.odds >= 1]
    things = [as_seen(each) for each in detections]
    distances = np.linalg.norm(places[:, None] - np.reshape([each.xy for each in detections], (-1, 2)), axis=2)
    matched = set()
    while distances.size and distances.min() < MATCH_DISTANCE:
        true, index = np.unravel_index(distances.argmin(), distances.shape)
        things[index] = replace(things[index], position=feet[true])
        distances[true], distances[:, index] = np.inf, np.inf
        matched.add(true)
    showing = [
        replace(thing, position=feet[number])
        for number, thing in enumerate(scene.objects)
        if number in matched or not hidden[number]
    ]
    for cause, objects in (("hidden object", showing), ("detection", things)):
        if Frames(objects, (0.0,)).answers(program)[0] != answer:
            return cause
    placed = Frames([as_seen(each) for each in detections], (0.0,), MARGIN).answers(program)[0]
    return "position" if placed != answer else "detection"  # the likeliest scene was right, and was outvoted


def diagnose(model: nn.Module, maker: BatchMaker, answers: Sequence[str], on: Accelerator) -> Measures:
    """Nothing, unless the split has programs, scene graphs and pixel counts."""
    assert isinstance(model, Solver)
    examples, store = maker.examples, maker.examples.store
    truth = true_tokens(examples)
    if not truth.any() or not store.manifest.resolution_px:
        return {}
    exact = parsed_exactly(model.parser, examples, truth, range(len(truth)), on).numpy()
    wrong = np.array([answer != question.answer for answer, question in zip(answers, examples.questions, strict=True)])
    causes = Counter({"parsing": int((wrong & ~exact).sum())})
    hidden_px = HIDDEN_BELOW_SHARE * np.prod(store.manifest.resolution_px)
    rest = np.flatnonzero(wrong & exact)
    parts = [rest[start : start + AT_ONCE] for start in range(0, len(rest), AT_ONCE)]
    for batch in loaded(
        maker, [Selection(part, examples.fixed_views[part], np.arange(len(part))) for part in parts], on
    ):
        for number, found in zip(batch.positions.tolist(), model.perceive(batch), strict=True):
            scene, view = examples.scene_and_position(examples.fixed_views[number])
            if (sightings := store.sightings(scene)) is None or scene.canonical_azimuth_deg is None:
                return {}
            program, answer = program_of(truth[number].tolist()), examples.questions[number].answer or ""
            hidden = (sightings[view, :, 0] < hidden_px).tolist()
            causes[cause_in_scene(program, answer, scene, hidden, found)] += 1
    errors = {f"Wrong by {cause}": causes[cause] / len(answers) for cause in CAUSES}
    return {"Exact programs": float(exact.mean()), **errors}
