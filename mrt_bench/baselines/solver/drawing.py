"""What the solver saw, where it put it, and each step of its program."""

from collections.abc import Collection, Mapping

import numpy as np
from PIL import Image, ImageDraw
from torch import nn

from mrt_bench.baselines.experiment import Case
from mrt_bench.baselines.solver.model import Solver
from mrt_bench.baselines.solver.parser import parse
from mrt_bench.baselines.solver.perception import Perceived, box_px
from mrt_bench.baselines.solver.reasoning import MARGIN, UNSEEN
from mrt_bench.pictures.explanation import PANEL_PX, Explanation, Tile
from mrt_bench.pictures.subject import program_steps
from mrt_bench.pictures.top_down import INK, font, recovered_map
from mrt_bench.questions.executor import SIGNATURES, Frames, answer_text
from mrt_bench.scenes.look import COLORS_255
from mrt_bench.scenes.objects import SceneObject


def explain(model: nn.Module, case: Case) -> Explanation:
    assert isinstance(model, Solver)
    (seen,), (program,) = model.perceive(case.batch), parse(model.parser, case.batch)
    odds, things = model.conclude(seen, program)
    names = {index: "?" if index == UNSEEN else str(number) for number, index in enumerate(things)}
    objects = list(things.values())
    marker_xy = tuple(seen.marker.xy) if seen.marker else None

    def floor(height_px: int, marked: Collection[int] | None = None) -> Image.Image:
        return recovered_map(objects, list(names.values()), marker_xy, seen.camera.azimuth_deg, height_px, marked)

    outputs, failed = Frames(objects, (0.0,), MARGIN).run(program)
    steps = []
    for number, (node, step, output) in enumerate(zip(program, program_steps(program), outputs, strict=True)):
        if SIGNATURES[node.function].output in ("set", "object"):
            marked = [index for index in range(len(objects)) if output >> index & 1]
            result = "{" + ", ".join(list(names.values())[index] for index in marked) + "}"
        else:
            marked, result = None, answer_text(output[0])
        steps.append(Tile(floor(200, marked) if marked is not None else result, f"#{number} {step}\n= {result}"))
        if node.function == "unique" and output in failed:
            break
    listed = "; ".join(f"{names[i]}: {t.size} {t.color} {t.material} {t.shape}" for i, t in things.items())
    chances = ", ".join(f"{answer} {odds[answer] / sum(odds.values()):.0%}" for answer in list(odds)[:3])
    remark = (
        f"Over the scenes that fit the question: {chances}." if odds else "No scene fits the question, so it guesses."
    )
    if UNSEEN in things:
        remark += " The question needs an object that was not seen: ? is one place where it could be hidden."
    panels = [
        Tile(_detections(case, seen, things, names), "The view given, with its detections"),
        Tile(floor(PANEL_PX[1]), "The recovered map, turned to the canonical frame. A cube's angle is not estimated."),
    ]
    return Explanation(panels, steps, f"{listed}\n{remark}")


def _detections(
    case: Case, seen: Perceived, things: Mapping[int, SceneObject], names: Mapping[int, str]
) -> Image.Image:
    image = Image.fromarray(case.image)
    image = image.resize((PANEL_PX[0], PANEL_PX[0] * image.height // image.width), Image.Resampling.LANCZOS)
    draw, scale = ImageDraw.Draw(image), np.divide(image.size, seen.size_px)
    boxes = [(seen.detections[i], COLORS_255[thing.color], names[i]) for i, thing in things.items() if i != UNSEEN]
    for detection, color, name in [*boxes, *([(seen.marker, (0, 0, 0), "marker")] if seen.marker else [])]:
        box = (box_px(detection) * np.tile(scale, 2)).tolist()
        draw.rectangle(box, outline=color, width=2)
        draw.text((box[0] + 4, box[1] + 2), name, "white", font(18), stroke_width=2, stroke_fill=INK)
    return image
