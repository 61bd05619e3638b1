"""The leaderboard's page and its Markdown twin."""

import re
from pathlib import Path
from urllib.parse import quote

from mrt_bench.pictures.output import check_replaceable, write_stamped
from mrt_bench.pictures.pages import render_page
from mrt_bench.scoring.leaderboard.entries import read_entries
from mrt_bench.scoring.leaderboard.tables import INTRODUCTION, Cell, Section, sections

STAMP = "Made by mrt-leaderboard"
TITLE = "CLEVR-MRT leaderboard"

# Whatever could start markup, a link, an emoji or a formula, or end a table's cell.
_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)


def build_board(board: Path, *, overwrite: bool = False) -> list[Path]:
    entries = read_entries(board)
    parts = sections(entries)
    introduction = (*INTRODUCTION, *(() if entries else ("No results have been added yet.",)))
    page = render_page(__package__, "board.html", stamp=STAMP, title=TITLE, introduction=introduction, sections=parts)
    outputs = {board / "index.html": page, board / "README.md": _markdown(introduction, parts)}
    for path in outputs:
        check_replaceable(path, STAMP, overwrite=overwrite)
    for path, content in outputs.items():
        write_stamped(path, content, STAMP, overwrite=overwrite)
    return list(outputs)


def _markdown(introduction: tuple[str, ...], parts: list[Section]) -> str:
    blocks = [f"<!-- {STAMP} build, from the files in entries/. -->", f"# {TITLE}", *introduction]
    for section in parts:
        blocks += [f"## {_escaped(section.title)}", _escaped(section.note)]
        for table in section.tables:
            rule = ["--:" if numeric else "---" for numeric in table.columns.values()]
            rows = [list(table.columns), rule, *([_cell(cell) for cell in row] for row in table.rows)]
            blocks += [f"### {table.title}"] if table.title else []
            blocks.append("\n".join(f"| {' | '.join(row)} |" for row in rows))
    return "\n\n".join(blocks) + "\n"


def _cell(cell: Cell) -> str:
    return f"[{_escaped(cell.text)}]({quote(cell.url, safe=':/?#@&=+,;%')})" if cell.url else _escaped(cell.text)


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", text)
