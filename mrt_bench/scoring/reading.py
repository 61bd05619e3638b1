"""Prediction files: JSON, JSON Lines, CSV and its kin, and one answer to a line. The content tells which."""

import csv
import io
import json
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from mrt_bench.scoring.answers import WORDS, normalise_answer
from mrt_bench.scoring.predictions import (
    ANSWER_FIELDS,
    ID_FIELDS,
    POSITION_FIELD,
    QUESTION_ID,
    PredictionError,
    Predictions,
    field_key,
    from_data,
    from_table,
    is_question_id,
    quoted,
)

MAX_FILE_BYTES = 256 * 2**20
MAX_LINES = 10_000_000  # of a file that is not JSON
MAX_NESTING = 100
HEADER_WITHIN_LINES = 30

_DELIMITERS = ",\t;|"
_SPACE = re.compile(r"[\s\ufeff]*")  # files that were joined keep their byte-order marks
_JSON_START = re.compile(r"\s*+(?:(?:#|//).*+\s*+)*+(?=[{\[])")  # past any comments above it
_NUMBERED_ROWS = re.compile(r"(?:[0-9]+[,;\t|]\S.*\n){5}")
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))


def read_predictions(path: Path, question_count: int, answer_field: str | None = None) -> Predictions:
    """`question_count` settles whether the blank lines of a file without ids are empty answers."""
    text = _read_text(path)
    if start := _JSON_START.match(text):
        return from_data(_decode_json(text, start.end()), answer_field)
    if max(text.count("\n"), text.count("\r")) > MAX_LINES:
        raise PredictionError(f"is past the limit of {MAX_LINES:,} lines: keep only one split's predictions in it.")
    lines = io.StringIO(text, newline=None)
    if header := _find_header(lines, answer_field):
        predictions = _read_table(lines, *header, question_count, answer_field)
    else:
        if QUESTION_ID.search(text):
            raise PredictionError(
                "has ids, but is neither JSON nor a table: remove what stands above the predictions, "
                "or put a comma between each id and its answer."
            )
        if _NUMBERED_ROWS.match(text):
            raise PredictionError("has numbered rows but no header: add a first row such as question_index,answer.")
        lines.seek(0)
        answers = _without_stray_blanks([[line] for line in lines], question_count)
        predictions = Predictions([answer.rstrip("\n") for (answer,) in answers])
    if predictions.answers and text[-1] not in "\r\n":
        _refuse_cut_answer(str(predictions.answers[-1]), text)
    return predictions


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:  # which may be a pipe, whose size is not known
            content = None if path.stat().st_size > MAX_FILE_BYTES else file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise PredictionError(f"cannot be read ({error.strerror}): give the path of a prediction file.") from None
    if content is None or len(content) > MAX_FILE_BYTES:
        raise PredictionError(f"is past the limit of {MAX_FILE_BYTES >> 20} MiB: keep only the ids and answers in it.")
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        text = "\0"
    if "\0" in text:
        raise PredictionError("is not UTF-8 text: save it as JSON, CSV or plain text, in the encoding UTF-8.")
    if text.lstrip().startswith("```") and text.rstrip().endswith("\n```"):  # pasted from Markdown
        text = text.strip().removesuffix("```").partition("\n")[2]
    if not text.strip():
        raise PredictionError("is empty: write the predictions again.")
    return text


def _decode_json(text: str, position: int) -> Any:
    """One document, or a list of them if there are several."""
    if _nesting(text[position:]) > MAX_NESTING:
        raise PredictionError(f"is nested past the limit of {MAX_NESTING} levels: give a flat list of records.")
    decode = json.JSONDecoder(object_pairs_hook=_object_without_repeats, strict=False).raw_decode
    documents = []
    try:
        while (position := _SPACE.match(text, position).end()) < len(text):  # type: ignore[union-attr]
            document, position = decode(text, position)
            documents.append(document)
    except json.JSONDecodeError as error:
        if error.msg.startswith("Unterminated") or re.fullmatch(r"[\w.+\\-]*", text[error.pos :].strip()):
            raise PredictionError(f"is cut off in line {error.lineno:,}: write or copy it again, whole.") from None
        raise PredictionError(
            f"is not valid JSON at line {error.lineno:,}, column {error.colno:,} ({error.msg}), "
            f"where it reads {quoted(text[error.pos : error.pos + 30])}: put that right."
        ) from None
    except (ValueError, RecursionError):
        raise PredictionError("holds a number too long, or a list too deep, to read: take it out.") from None
    return documents[0] if len(documents) == 1 else documents


def _nesting(text: str) -> int:
    structure = text.encode().replace(b"\\\\", b"").replace(b'\\"', b"").translate(None, _NOT_STRUCTURE)
    marks = np.frombuffer(structure, np.uint8)
    quotes = marks == ord('"')
    brackets = marks[~(quotes | np.logical_xor.accumulate(quotes))]  # those outside strings
    steps = np.where((brackets == ord("[")) | (brackets == ord("{")), np.int8(1), np.int8(-1))
    return int(steps.cumsum(dtype=np.int32).max(initial=0))


def _object_without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):  # JSON readers would keep the last one, and say nothing
        repeated = Counter(key for key, _ in pairs).most_common(1)[0][0]
        first, second = [value for key, value in pairs if key == repeated][:2]
        raise PredictionError(f"has {quoted(repeated)} twice, with {quoted(first)} and {quoted(second)}: keep one.")
    return result


def _find_header(lines: io.StringIO, answer_field: str | None) -> tuple[str, list[str]] | None:
    """The delimiter and the columns' names, past any title. It leaves `lines` at the first row."""
    answer_keys = {field_key(answer_field)} if answer_field else set(ANSWER_FIELDS)
    start, above = 0, ""
    for line in islice(lines, HEADER_WITHIN_LINES):
        splits = {delimiter: _cells(line, delimiter) for delimiter in _DELIMITERS}
        for delimiter, cells in sorted(splits.items(), key=lambda split: -len(split[1])):
            keys = set(map(field_key, cells))
            if keys & {ID_FIELDS[0], POSITION_FIELD} or (keys & answer_keys and (not above or keys & set(ID_FIELDS))):
                return delimiter, cells
            if len(cells) > 1 and any(map(is_question_id, cells)):  # a first row, under no header that we know
                lines.seek(start)
                if len(cells) == 2:
                    names = ["question_id", answer_field or "answer"]
                    return delimiter, names if is_question_id(cells[0]) else names[::-1]
                if len(names := _cells(above, delimiter)) == len(cells):
                    return delimiter, names
                raise PredictionError("has no header: name its columns in a first row, such as question_id,answer.")
        start, above = start + len(line), line if line.strip() else above
    return None


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True), [])


def _read_table(
    lines: io.StringIO, delimiter: str, names: list[str], question_count: int, answer_field: str | None
) -> Predictions:
    width, text = len(names), lines.getvalue()
    lines_above = text.count("\n", 0, lines.tell())
    # Under a header of one name, a comma is part of the answer.
    reader = csv.reader(lines, delimiter=delimiter if width > 1 else "\0", skipinitialspace=True, strict=True)
    rows = []
    try:
        for row in reader:
            if len(row) > width and "".join(row[width:]).strip():
                raise PredictionError(
                    f"has {len(row)} cells in line {lines_above + reader.line_num:,}, under a header of {width}: "
                    f"put double quotes around an answer that holds {delimiter!r}."
                )
            if row != names:  # files that were joined keep their headers
                rows.append(row)
    except csv.Error as error:
        raise PredictionError(
            f"is cut off or broken in line {lines_above + reader.line_num:,} ({error}): "
            "write it again with a CSV library, or as JSON Lines."
        ) from None
    if rows and len(rows[-1]) < width and "".join(rows[-1]).strip() and not text.endswith("\n"):
        raise PredictionError("is cut off in its last row: write or copy it again, whole.")
    rows = _without_stray_blanks(rows, question_count if width == 1 else 0)
    first_row = rows[0] if rows else []
    return from_table(names, first_row, lambda n: [row[n] if n < len(row) else "" for row in rows], answer_field)


def _without_stray_blanks(rows: list[list[str]], question_count: int) -> list[list[str]]:
    """Blank rows are empty answers only where that makes one answer for each question."""
    filled = [row for row in rows if "".join(row).strip()]
    if len(filled) < question_count <= len(rows) and not any("".join(row).strip() for row in rows[question_count:]):
        return rows[:question_count]
    return filled


def _refuse_cut_answer(last_answer: str, text: str) -> None:
    """Such as "cyli" at the very end of the file."""
    ends_the_file = text.endswith(last_answer or tuple(_DELIMITERS))
    begins_a_word = any(word.startswith(last_answer.lower()) for word in WORDS)
    if ends_the_file and begins_a_word and normalise_answer(last_answer) is None:
        raise PredictionError(
            f"seems cut off in its last answer, {quoted(last_answer)}: "
            "write or copy it again, or end it with a line break if it is whole."
        )
