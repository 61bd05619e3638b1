"""Predictions as they were given, and the shapes of records, mappings and lists that they come in."""

import math
import re
import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

from mrt_bench.errors import UserError

QUESTION_ID = re.compile(r"(train|val|test)-\d+-\d+-[0-9a-f]+", re.IGNORECASE)

# Spelt as `field_key` leaves them.
ID_FIELDS = ("questionid", "id")
POSITION_FIELD = "questionindex"
ANSWER_FIELDS = ("answer", "prediction", "text")
_ROW_NUMBER_FIELDS = ("", "index", "unnamed:0")
_MOST_FIELDS_WITHOUT_IDS = 20  # each is read in full, to see that it sets no other order
_WRAPPER_FIELDS = ("predictions", "results", "answers", "prediction", "answer")

_QUOTER = reprlib.Repr()
_QUOTER.maxstring, _QUOTER.maxlevel = 60, 2


def quoted(value: object) -> str:
    """Short, on one line and free of control characters, whatever the user gave."""
    return "null" if value is None else _QUOTER.repr(value)


class PredictionError(UserError):
    """Its message goes on from the name of the file: "is empty: ..."."""


@dataclass(frozen=True)
class Predictions:
    """Columns of equal length. Every reader ends in one of these."""

    answers: Sequence[object]  # not yet normalised
    ids: Sequence[object] | None = None  # None: in question order
    views: Sequence[object] | None = None  # None, or a blank entry: the question's fixed view
    ids_are_positions: bool = False


def field_key(name: object) -> str:
    """So that `question_id`, `questionId` and `Question ID` are one field."""
    return "".join(str(name).lower().replace("_", "").replace("-", "").split())


def is_question_id(value: object) -> bool:
    return isinstance(value, str) and QUESTION_ID.fullmatch(value.strip()) is not None


def is_blank(value: object) -> bool:
    return (
        value is None
        or (isinstance(value, str) and not value.strip())
        or (isinstance(value, float) and math.isnan(value))
    )


def from_data(data: Any, answer_field: str | None = None) -> Predictions:
    """From decoded JSON or its like in Python, a pandas table included."""
    if hasattr(data, "columns") and hasattr(data, "reset_index"):
        return from_data(data.reset_index().to_dict("records"), answer_field)
    if hasattr(data, "items"):
        return _from_mapping(list(data.items()), answer_field)
    if not isinstance(data, Iterable) or isinstance(data, str | bytes):
        raise PredictionError(f"holds {quoted(data)}: give a mapping from question id to answer, or a list of records.")
    entries = list(data)
    kinds = set(map(type, entries))
    if any(issubclass(kind, Mapping) for kind in kinds):
        if not all(issubclass(kind, Mapping) for kind in kinds):
            odd = next(entry for entry in entries if not isinstance(entry, Mapping))
            raise PredictionError(f"has {quoted(odd)} among its records: give each a question_id and an answer.")
        if is_question_id(next(iter(entries[0]), None)):  # such as one {id: answer} to a line
            return _from_mapping([pair for entry in entries for pair in entry.items()], answer_field)
        return _from_records(entries, answer_field)
    if entries and kinds <= {list, tuple}:
        if any(len(entry) != 2 for entry in entries):
            raise PredictionError("is a list of lists: give records with a question_id and an answer.")
        return _from_mapping(entries, answer_field)
    return Predictions(entries)


def _from_mapping(pairs: Sequence[Sequence[Any]], answer_field: str | None) -> Predictions:
    keys, values = [key for key, _ in pairs], [value for _, value in pairs]
    if not pairs or is_question_id(keys[0]) or str(keys[0]).isdecimal():
        if not pairs or not all(isinstance(value, Mapping) for value in values):
            return Predictions(values, keys)
        if any(map(is_question_id, values[0].values())) and not is_question_id(keys[0]):
            return _from_records(values, answer_field)  # the keys only number the records
        return _from_records([{**record, "question_id": key} for key, record in pairs], answer_field)

    fields = dict(zip(map(field_key, keys), values, strict=True))
    if fields.keys() & {*ID_FIELDS, POSITION_FIELD}:
        if all(isinstance(value, dict) and value.keys() == values[0].keys() for value in values):  # pandas' to_json
            return _from_columns(keys, [[column[row] for row in values[0]] for column in values], answer_field)
        if all(isinstance(value, list) and len(value) == len(values[0]) for value in values):
            return _from_columns(keys, values, answer_field)
        return _from_records([dict(zip(keys, values, strict=True))], answer_field)
    if not any(isinstance(value, list | dict) for value in values):
        return Predictions(values, keys)  # whose ids will be refused by name
    # Another list beside the wrapped one may hold its ids, so it is not passed over.
    wrapped = [key for key, value in fields.items() if key in _WRAPPER_FIELDS or isinstance(value, list)]
    if len(wrapped) == 1 and wrapped[0] in _WRAPPER_FIELDS:
        return from_data(fields[wrapped[0]], answer_field)
    raise PredictionError(f"has the fields {quoted(keys)}: give a mapping from id to answer, or a list of records.")


def _from_records(records: Sequence[Mapping[Any, object]], answer_field: str | None) -> Predictions:
    names = list(dict.fromkeys(chain.from_iterable(records)))
    first = [records[0].get(name) for name in names]
    return from_table(names, first, lambda n: [record.get(names[n]) for record in records], answer_field)


def _from_columns(names: Sequence[object], columns: Sequence[list[object]], answer_field: str | None) -> Predictions:
    return from_table(names, [column[0] for column in columns if column], columns.__getitem__, answer_field)


def from_table(
    names: Sequence[object],
    first_row: Sequence[object],
    column_at: Callable[[int], Sequence[object]],
    answer_field: str | None,
) -> Predictions:
    """Picks the ids, answers and views out of named columns, and gathers no other column."""
    keys = [field_key(name) for name in names]

    def column(key: str) -> Sequence[object] | None:
        if keys.count(key) > 1:
            raise PredictionError(f"has the field {quoted(names[keys.index(key)])} twice: keep one of them.")
        return column_at(keys.index(key)) if key in keys else None

    answer_key = _answer_key(names, keys, answer_field)
    answers, views = column(answer_key) or [], column("view")
    if ID_FIELDS[0] in keys:
        return Predictions(answers, column(ID_FIELDS[0]), views)
    # A column of our ids is known by its looks, whatever it is called: pandas leaves an index without a name.
    for number, value in enumerate(first_row[: len(names)]):
        if is_question_id(value):
            return Predictions(answers, column_at(number), views)
    for key in (POSITION_FIELD, *ID_FIELDS[1:]):
        if key in keys:
            return Predictions(answers, column(key), views, ids_are_positions=key == POSITION_FIELD)
    for number, key in enumerate(keys):
        may_number_rows = key in _ROW_NUMBER_FIELDS and number < _MOST_FIELDS_WITHOUT_IDS
        if key not in (answer_key, "view") and not (may_number_rows and _only_counts_rows(column_at(number))):
            raise PredictionError(
                f"has no question_id, and its field {quoted(names[number])} may set another order: "
                "add the ids, call that field question_index if it holds positions, or remove it."
            )
    return Predictions(answers, None, views)


def _answer_key(names: Sequence[object], keys: Sequence[str], answer_field: str | None) -> str:
    found = [key for key in ([field_key(answer_field)] if answer_field else ANSWER_FIELDS) if key in keys]
    if not found:
        wanted = quoted(answer_field) if answer_field else "called answer, prediction or text"
        raise PredictionError(f"has no field {wanted}, only {quoted(names)}: name the right one with --answer-field.")
    if len(found) > 1 and found[0] == "answer":  # which may well hold the true answers
        first, second = (quoted(names[keys.index(key)]) for key in found[:2])
        raise PredictionError(f"has both {first} and {second}: say which is the model's with --answer-field.")
    return found[0]


def _only_counts_rows(values: Sequence[object]) -> bool:
    cells = [str(value).strip() for value in values]
    return not any(cells) or any(cells == list(map(str, range(first, first + len(cells)))) for first in (0, 1))
