"""Turning a template's text and its parameters' values into a sentence."""

import re
from collections.abc import Mapping, Sequence
from functools import cache
from random import Random

NO_SHAPE = "thing"  # the value of an empty Shape parameter
SYNONYMS: dict[str | None, tuple[str, ...]] = {
    NO_SHAPE: ("thing", "object"),
    "sphere": ("sphere", "ball"),
    "cube": ("cube", "block"),
    "large": ("large", "big"),
    "small": ("small", "tiny"),
    "metal": ("metal", "metallic", "shiny"),
    "rubber": ("rubber", "matte"),
    # Never a bare "left of": "how many are left of the cubes" can be about a remainder.
    "left": ("to the left of", "on the left of"),
    "right": ("to the right of", "on the right of"),
    "front": ("in front of",),
}

PARAMETER = re.compile(r"(<\w+>)")
OPTIONAL_PART = re.compile(r"\[([^\[\]]*)\]")
_ARTICLE_BEFORE_PARAMETER = re.compile(r"\b([Aa])n?\s+(?=[<\[])")
_MARKED_ARTICLE = re.compile(r"\0\s*(.?)")
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[?.,;:!])")


@cache
def _segments(wording: str) -> list[list[str]]:
    """Fixed and optional segments in turn, and in each of them text and parameters in turn. NUL marks an article."""
    return [PARAMETER.split(part) for part in OPTIONAL_PART.split(_ARTICLE_BEFORE_PARAMETER.sub("\\1\0", wording))]


def word(wordings: Sequence[str], values: Mapping[str, str], rng: Random) -> str:
    """`values` maps each parameter that is not empty, and each Shape, to its value."""
    parts = []
    for number, segment in enumerate(_segments(rng.choice(wordings))):
        if number % 2 and rng.random() < 0.5:
            continue
        filled = segment.copy()
        filled[1::2] = [
            synonyms[int(rng.random() * len(synonyms))] if (synonyms := SYNONYMS.get(value)) else value or ""
            for value in map(values.get, segment[1::2])
        ]
        parts += filled
    text = "".join(parts)
    if "\0" in text:
        text = _MARKED_ARTICLE.sub(lambda after: ("n " if after[1] in "aeiou" else " ") + after[1], text)
    text = _SPACE_BEFORE_PUNCTUATION.sub("", " ".join(text.split()))
    return text[:1].upper() + text[1:]
