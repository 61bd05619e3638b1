"""A module network's layout, and where each of its modules looks."""

import numpy as np
from PIL import Image
from torch import Tensor, nn

from mrt_bench.baselines.experiment import Case
from mrt_bench.baselines.modular.network import ModuleNetwork
from mrt_bench.pictures.explanation import PANEL_PX, Explanation, Tile

DIMMEST = 0.25  # of a place's own brightness
GLOW = np.array([255.0, 220.0, 90.0])
GLOW_SHARE = 0.35


def _lit(image: Image.Image, attention: Tensor, grid: tuple[int, int]) -> Image.Image:
    logits = attention.float().cpu().numpy().reshape(grid)
    level = (logits - logits.min()) / np.ptp(logits) if np.ptp(logits) else np.ones_like(logits)
    level = np.asarray(Image.fromarray(level**2).resize(image.size, Image.Resampling.NEAREST))[..., None]
    dimmed = np.asarray(image) * (DIMMEST + (1 - DIMMEST) * level)
    return Image.fromarray((dimmed + GLOW_SHARE * level * (GLOW - dimmed)).astype(np.uint8))


def explain_modules(model: nn.Module, case: Case) -> Explanation:
    assert isinstance(model, ModuleNetwork)
    toolbox, plan = model.toolbox, model.plan(case.batch)
    (layout,), (texts,) = plan
    *maps, _ = toolbox.alone(layout, texts, model.look(case.batch))
    height_px, width_px = case.image.shape[:2]
    scale = min(PANEL_PX[0] / width_px, PANEL_PX[1] / height_px)
    size_px = (max(1, round(width_px * scale)), max(1, round(height_px * scale)))
    image = Image.fromarray(case.image).resize(size_px, Image.Resampling.NEAREST)
    pictures = [_lit(image, attention, model.stem.grid) for attention in maps]
    ranges = [f"logits {float(attention.min()):.1f} to {float(attention.max()):.1f}" for attention in maps]

    captions: list[str] = []
    expressions: list[str] = []
    words, inputs = model.step_words(case.batch, list(case.words)), toolbox.grammar.inputs(layout)
    for number, (token, word, sources) in enumerate(zip(layout, words, inputs, strict=True), 1):
        name = toolbox.names[token] + (f"[{word}]" if word else "")
        captions.append(f"{number}. {name}" + (f" of {' and '.join(str(s + 1) for s in sources)}" if sources else ""))
        expressions.append(name + (f"({', '.join(expressions[s] for s in sources)})" if sources else ""))
    return Explanation(
        [Tile(image, f"Layout: {expressions[-1]}"), Tile(pictures[-1], f"The last attention: {captions[-2]}")],
        [*map(Tile, pictures, map("{}\n{}".format, captions, ranges)), Tile(case.answer, captions[-1])],
        "Each attention is scaled by itself, from dark at its lowest logit to bright at its highest. "
        "The last module gives the answer.",
    )
