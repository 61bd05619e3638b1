"""Turning a template's text and its parameters' values into a sentence."""

import re
from collections.abc import Mapping, Sequence
from random import Random

NO_SHAPE = "thing"  # the value of an empty Shape parameter
SYNONYMS: dict[str, tuple[str, ...]] = {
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
_ARTICLE_BEFORE_PARAMETER = re.compile(r"\b([Aa])n?\s+(?=<)")
_MARKED_ARTICLE = re.compile(r"\0\s*(.?)")
_SPACE_BEFORE_PUNCTUATION = re.compile(r" (?=[?.,;:!])")


def word(wordings: Sequence[str], values: Mapping[str, str], rng: Random) -> str:
    """`values` maps each parameter that is not empty, and each Shape, to its value."""
    text = OPTIONAL_PART.sub(lambda part: part[1] if rng.random() < 0.5 else "", rng.choice(wordings))
    parts = PARAMETER.split(_ARTICLE_BEFORE_PARAMETER.sub("\\1\0", text))
    for position in range(1, len(parts), 2):
        value = values.get(parts[position], "")
        synonyms = SYNONYMS.get(value)
        parts[position] = synonyms[int(rng.random() * len(synonyms))] if synonyms else value
    text = _MARKED_ARTICLE.sub(lambda after: ("n " if after[1] in "aeiou" else " ") + after[1], "".join(parts))
    text = _SPACE_BEFORE_PUNCTUATION.sub("", " ".join(text.split()))
    return text[:1].upper() + text[1:]
