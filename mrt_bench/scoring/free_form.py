"""VQA's free-form answers: their spelling, and the credit that one earns from the people who were asked."""

import re
import unicodedata
from collections.abc import Sequence

from mrt_bench.scoring.answers import NUMBER_WORDS, plain_scalar

ENOUGH_PEOPLE = 3

_MARKS = re.compile(r'[;/\[\]"{}()=+\\_<>@`,?!-]')  # colons and apostrophes stay, as in 10:30 and o'clock
_GROUPED_DIGITS = re.compile(r"\d,\d")
_FULL_STOP = re.compile(r"\.(?!\d)")
_ARTICLES = frozenset(("a", "an", "the"))
# The stems that each ending is put back on. Those that would spell another word, such as "were" or "its", are absent.
_CONTRACTIONS = {
    "n't": "ai are ca could did does do had has have is might must need ought sha should was were wo would",
    "'ve": "could might must not should they we what where who would you i",
    "'ll": "how it somebody someone something they what who why you",
    "'re": "there they what why you",
    "'d": "he how it somebody someone something there they where who you",
    "'s": "he how somebody someone that there what when where who why",
    "'m": "i",
    "'clock": "o",
    "'am": "ma",
}
_SPELLINGS = {
    **{
        stem + ending.replace("'", ""): stem + ending
        for ending, stems in _CONTRACTIONS.items()
        for stem in stems.split()
    },
    **{word: str(number) for number, word in enumerate(NUMBER_WORDS[:11])},
    "none": "0",
}


def normalise_free_form(raw: object) -> str | None:
    """In lower case, without punctuation or articles, and with digits for numbers to ten. None if there is no text."""
    raw = plain_scalar(raw)
    if isinstance(raw, bool):
        return "yes" if raw else "no"
    if not isinstance(raw, str) and not (isinstance(raw, int | float) and abs(raw) < 1e15):
        return None
    written = unicodedata.normalize("NFKC", raw) if isinstance(raw, str) else str(raw).removesuffix(".0")
    text = " ".join(written.lower().split())
    bare = text
    for mark in set(_MARKS.findall(text)):
        # A mark between words parts them, as in "t-shirt", unless the text also has it beside a space or has "1,000".
        vanishes = f"{mark} " in text or f" {mark}" in text or _GROUPED_DIGITS.search(text)
        bare = bare.replace(mark, "" if vanishes else " ")
    words = [_SPELLINGS.get(word, word) for word in _FULL_STOP.sub("", bare).split()]
    # Some answers are just the letter "a", or a sign.
    return " ".join([word for word in words if word not in _ARTICLES] or words) or text or None


def consensus_credit(answer: str, human_answers: Sequence[str | None]) -> float:
    """The mean, over each way to leave one person out, of the share of ENOUGH_PEOPLE among the rest who agree."""
    people, agreeing = len(human_answers), human_answers.count(answer)
    thirds = agreeing * min(agreeing - 1, ENOUGH_PEOPLE) + (people - agreeing) * min(agreeing, ENOUGH_PEOPLE)
    return thirds / (ENOUGH_PEOPLE * people)
