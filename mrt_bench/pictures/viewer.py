"""A scene or a question as one PNG contact sheet, or as an HTML page."""

import math

from PIL import Image, ImageDraw, ImageOps

from mrt_bench.pictures.output import stamped_png
from mrt_bench.pictures.pages import render_page
from mrt_bench.pictures.subject import STAMP, Subject, program_steps, question_facts
from mrt_bench.pictures.top_down import (
    CANONICAL_COLOR,
    FAINT,
    GIVEN_COLOR,
    INK,
    MAP_KEY,
    PAPER,
    font,
    top_down_map,
    wrapped,
)
from mrt_bench.progress import printable
from mrt_bench.render.images import decode_image
from mrt_bench.scenes.scene import CANONICAL_VIEW

COLUMNS = 5
TILE_PX = (320, 240)
CRISP_UP_TO_PX = 32  # smoothing would leave only a blur of a smaller image
GAP_PX = 12
CAPTION_PX = 24
TITLE_PX = 52
MAX_TEXT_LINES = 1000
_MAP_CELLS = (0, 1, COLUMNS, COLUMNS + 1)  # two by two, at the top left


def scene_page(subject: Subject) -> str:
    return render_page(
        "mrt_bench.pictures",
        "scene.html",
        {"facts": question_facts},
        stamp=STAMP,
        subject=subject,
        map=top_down_map(subject.record.scene, subject.given_view, height_px=600),
        map_key=MAP_KEY,
        steps=program_steps,
    )


def contact_sheet(subject: Subject) -> bytes:
    step_x, step_y = TILE_PX[0] + GAP_PX, TILE_PX[1] + CAPTION_PX + GAP_PX
    top_down = top_down_map(subject.record.scene, subject.given_view, height_px=(step_x + TILE_PX[0]) * 3 // 4)
    views, taken = subject.views(), _MAP_CELLS if top_down else ()
    cells = [cell for cell in range(len(views) + COLUMNS + 2) if cell not in taken][: len(views)]
    width_px = COLUMNS * step_x + GAP_PX
    text_top_px = TITLE_PX + math.ceil((max([*cells, *taken]) + 1) / COLUMNS) * step_y
    lines = _text_lines(subject, width_px - 2 * GAP_PX, with_key=top_down is not None)

    sheet = Image.new("RGB", (width_px, text_top_px + sum(size * 3 // 2 for _, size, _ in lines) + GAP_PX), "white")
    draw = ImageDraw.Draw(sheet)
    draw.text((GAP_PX, GAP_PX), subject.title, INK, font(26))
    if top_down:
        sheet.paste(top_down, (GAP_PX, TITLE_PX))
    for cell, (view, content) in zip(cells, views, strict=True):
        x, y = GAP_PX + cell % COLUMNS * step_x, TITLE_PX + cell // COLUMNS * step_y
        box = (x, y, x + TILE_PX[0] - 1, y + TILE_PX[1] - 1)
        if content:
            image = Image.fromarray(decode_image(content))
            method = Image.Resampling.NEAREST if max(image.size) <= CRISP_UP_TO_PX else Image.Resampling.BICUBIC
            sheet.paste(ImageOps.pad(image, TILE_PX, method, PAPER), (x, y))
        else:
            draw.rectangle(box, PAPER)
            draw.text((x + TILE_PX[0] / 2, y + TILE_PX[1] / 2), "no image", FAINT, font(16), "mm")
        if color := {subject.given_view: GIVEN_COLOR, CANONICAL_VIEW: CANONICAL_COLOR}.get(view.name):
            draw.rectangle(box, outline=color, width=3)
        draw.text((x, y + TILE_PX[1] + 3), printable(subject.caption(view))[:40], color or INK, font(16))
    y = text_top_px
    for text, size_px, color in lines:
        draw.text((GAP_PX, y), text, color, font(size_px))
        y += size_px * 3 // 2
    return stamped_png(sheet, STAMP)


def _text_lines(subject: Subject, width_px: int, *, with_key: bool) -> list[tuple[str, int, str]]:
    """Each with its size in pixels and its colour."""
    paragraphs = [(MAP_KEY, 15, FAINT)] if with_key else []
    for question in subject.questions:
        program = "   ".join(f"#{number}={step}" for number, step in enumerate(program_steps(question.program)))
        paragraphs += [
            ("", 10, INK),
            (question.text, 19, INK),
            (f"Answer: {question.answer or 'hidden'}   ({question_facts(question)})", 16, CANONICAL_COLOR),
            (program, 14, FAINT),
        ]
    lines = [
        (line, size_px, color)
        for text, size_px, color in paragraphs
        for line in wrapped(text, size_px, width_px) or [""]
    ]
    if len(lines) > MAX_TEXT_LINES:
        lines[MAX_TEXT_LINES:] = [("The rest does not fit. An HTML page (--out FILE.html) shows it all.", 19, INK)]
    return lines
