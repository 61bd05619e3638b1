"""A model's steps towards an answer, as one picture."""

from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageOps

from mrt_bench.pictures.output import stamped_png
from mrt_bench.pictures.top_down import CANONICAL_COLOR, FAINT, INK, PAPER, font, wrapped

STAMP = "Made by mrt-baseline explain"
PANEL_PX = (600, 450)
STEPS_PER_ROW = 6
GAP_PX = 12
_WIDTH_PX = 2 * PANEL_PX[0] + 3 * GAP_PX
_STEP_WIDTH_PX = (_WIDTH_PX - GAP_PX) // STEPS_PER_ROW - GAP_PX
STEP_PX = (_STEP_WIDTH_PX, _STEP_WIDTH_PX * 3 // 4)


class Tile(NamedTuple):
    content: Image.Image | str  # a picture, or a word to show in its place
    caption: str


class Explanation(NamedTuple):
    panels: Sequence[Tile]  # one or two, shown large
    steps: Sequence[Tile]  # shown small, in order
    remark: str = ""


def explanation_png(explanation: Explanation, question: str, verdict: str) -> bytes:
    parts = [
        _paragraph(question, 22, INK),
        _paragraph(verdict, 18, CANONICAL_COLOR),
        _row(explanation.panels, PANEL_PX, 16),
        *(
            _row(explanation.steps[start : start + STEPS_PER_ROW], STEP_PX, 14)
            for start in range(0, len(explanation.steps), STEPS_PER_ROW)
        ),
        _paragraph(explanation.remark, 15, FAINT),
    ]
    sheet = Image.new("RGB", (_WIDTH_PX, GAP_PX + sum(part.height + GAP_PX for part in parts)), "white")
    y = GAP_PX
    for part in parts:
        sheet.paste(part, (GAP_PX, y))
        y += part.height + GAP_PX
    return stamped_png(sheet, STAMP)


def _paragraph(text: str, size_px: int, color: str, width_px: int = _WIDTH_PX - 2 * GAP_PX) -> Image.Image:
    lines = [line for part in text.splitlines() for line in wrapped(part, size_px, width_px)]
    line_px = size_px * 4 // 3
    image = Image.new("RGB", (width_px, line_px * len(lines)), "white")
    for number, line in enumerate(lines):
        ImageDraw.Draw(image).text((0, number * line_px), line, color, font(size_px))
    return image


def _filled(content: Image.Image | str, size_px: tuple[int, int]) -> Image.Image:
    if not isinstance(content, str):
        return ImageOps.pad(content, size_px, color=PAPER)
    image = Image.new("RGB", size_px, PAPER)
    ImageDraw.Draw(image).text((size_px[0] / 2, size_px[1] / 2), content, CANONICAL_COLOR, font(28), anchor="mm")
    return image


def _row(tiles: Sequence[Tile], size_px: tuple[int, int], text_px: int) -> Image.Image:
    captions = [_paragraph(tile.caption, text_px, INK, size_px[0]) for tile in tiles]
    row = Image.new("RGB", (_WIDTH_PX, size_px[1] + 3 + max(caption.height for caption in captions)), "white")
    for number, (tile, caption) in enumerate(zip(tiles, captions, strict=True)):
        x = number * (size_px[0] + GAP_PX)
        row.paste(_filled(tile.content, size_px), (x, 0))
        row.paste(caption, (x, size_px[1] + 3))
    return row
