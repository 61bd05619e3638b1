"""From what a model wrote to an answer in the data set's spelling, without guessing."""

import re
from typing import Any

from mrt_bench.scenes.objects import ATTRIBUTES

NUMBER_WORDS = (
    *("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten"),
    *("eleven", "twelve"),  # never right, but plain to read
)
_SYNONYMS = {
    "grey": "gray",
    "big": "large",
    "tiny": "small",
    "metallic": "metal",
    "shiny": "metal",
    "matte": "rubber",
    "ball": "sphere",
    "block": "cube",
}
_ATTRIBUTE_WORDS = {value: value for values in ATTRIBUTES.values() for value in values} | _SYNONYMS
WORDS = {
    **_ATTRIBUTE_WORDS,
    **{word: str(number) for number, word in enumerate(NUMBER_WORDS)},
    **{"none": "0", "yes": "yes", "true": "yes", "no": "no", "false": "no"},
}

# Emphasis, quotes and spaces. A leading "." or "-" changes a number and a "?" voices doubt, so those stay.
_OPENING = " *_`\"'\u2018\u201c\u200b\ufeff"
_CLOSING = " *_`\"'\u2019\u201d\u200b.!"
_FULL_WIDTH = {0x3002: ord("."), **{code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)}}  # as typed in East Asia
_WHOLE_NUMBER = re.compile(r"([0-9]{1,9})(?:\.0+|,00?)?")
_MARK = re.compile(
    r"<answer>([^<]*)</answer>"
    r"|\\boxed\{(?:\\text\{([^{}]*)\}|([^{}]*))\}"
    r"|(?:^|[.!?] )[ *#]{0,8}(?:final )?answer\*{0,2} ?:(?![\s*$]{0,8}(?:<answer>|\\boxed))[\s*]{0,8}(.*)",
    re.MULTILINE,
)


def normalise_answer(raw: object) -> str | None:
    """Such as "yes", "3" or "sphere"; None if `raw` is not exactly one answer.

    A longer reply is read only if it ends in a marked answer: `<answer>cube</answer>`, `Answer: cube` or
    `\\boxed{cube}`. A whole number that no question has as its answer, such as 25, is read, and is wrong.
    """
    raw = plain_scalar(raw)
    if not isinstance(raw, str) and not (isinstance(raw, int | float) and 0 <= raw < 1e9):
        return None
    text = str(raw)
    reply = (text if text.isascii() else text.translate(_FULL_WIDTH)).lower().rpartition("</think>")[2]
    if "<think>" in reply:  # cut off while it was reasoning
        return None
    return _bare(reply) or _marked(reply)


def plain_scalar(raw: Any) -> object:
    """Python's own value for a NumPy or torch scalar."""
    return raw.item() if getattr(raw, "ndim", None) == 0 else raw


def _bare(text: str) -> str | None:
    text = " ".join(text.split()).lstrip(_OPENING).rstrip(_CLOSING)
    if number := _WHOLE_NUMBER.fullmatch(text):
        return str(int(number[1]))
    article, _, rest = text.partition(" ")
    if article in ("a", "an", "the"):
        return _ATTRIBUTE_WORDS.get(rest.lstrip(_OPENING))
    return WORDS.get(text)


def _marked(reply: str) -> str | None:
    marks = list(_MARK.finditer(reply))
    if not marks or reply[marks[-1].end() :].strip(_CLOSING + "\r\n\t$\\])"):
        return None
    answers = [_bare(mark[mark.lastindex or 0]) for mark in marks]
    # An earlier mark may quote the format asked for, but one that names another answer is a hedge.
    return answers[-1] if set(answers) <= {answers[-1], None} else None
