"""From a question's words to NMN's layout, by rules. They stand in for the slides' dependency parser."""

import re
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

from mrt_bench.questions.wording import SYNONYMS
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.relations import RELATIONS


class Step(NamedTuple):
    module: str
    word: str


Layout = tuple[Step, ...]  # in postfix order

# The words that have weights of their own. `find` has them for every word of the vocabulary.
INSTANCES = {
    "transform": (*RELATIONS, "above", "below"),
    "match": tuple(ATTRIBUTES),
    "combine": ("and", "or"),
    "describe": (*ATTRIBUTES, "is", "count", "what", "which", "where", "who", "why", "when", "how"),
    "measure": ("is", "count"),
    "compare": ("equal", "more", "fewer"),
}
_ANYTHING = (Step("find", "thing"),)

_QUALITY = "|".join(
    [word for values in ATTRIBUTES.values() for value in values for word in SYNONYMS.get(value, (value,))]
    + ["circle", "square", "triangle"]
)
_NOUN = "thing|object|anything"
_ATTRIBUTE = "|".join(ATTRIBUTES)
_CHUNK = re.compile(
    rf"\b(?:(?P<qualities>(?:(?:{_QUALITY})s? )+)(?:(?:{_NOUN}|shape)s? )?|(?:{_NOUN})s? "
    rf"|(?P<also>and (?:(?:also|to|on|in|the) )*)?(?P<relation>{'|'.join(INSTANCES['transform'])}) "
    r"(?P<back>(?:side )?(?:of )?it )?)"
)
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r", \w+ or \w+ \?", "?"),  # the answers on offer
        (r"\b(?:this|that) (?:second |last )?(?:one|object)\b", "it"),
        (r"at the same time ", ""),
        (r"how big\b", "what size"),
    )
]
_SAME = re.compile(
    rf"\b(?:same|shares? its|whose|in|their) ({_ATTRIBUTE})s?\b"
    rf"|\bis (?:its|the) ({_ATTRIBUTE})\b(?=.* the same as )"
)
_COUNT_COMPARISONS = {
    "more": re.compile(r"\b(?:more|greater|higher)\b"),
    "fewer": re.compile(r"\b(?:fewer|less|lower)\b"),
    "equal": re.compile(r"\b(?:equal|as many|same number|is the (?:number|count) of .* same as)\b"),
}
_COUNT = re.compile(r"\b(?:how many|number of|count of)\b")
_UNION = re.compile(r"\b(?:or|one group|add all)\b")


class _Chain(NamedTuple):
    """A noun phrase, with all that its relations hang on it."""

    layout: Layout
    before: str  # the text up to it


def _combined(first: Layout, second: Layout, word: str = "and") -> Layout:
    return (*first, *second, Step("combine", word))


def _found(chunk: re.Match[str]) -> Layout:
    finds: list[Layout] = [(Step("find", word.removesuffix("s")),) for word in (chunk["qualities"] or "").split()]
    return reduce(_combined, finds or [_ANYTHING])


def _nested(chunks: Sequence[re.Match[str]], earlier: list[_Chain]) -> Layout:
    """Each relation takes all that follows it, or the chain before if "it" follows."""
    layout: Layout = ()
    for chunk in reversed(chunks):
        if relation := chunk["relation"]:
            layout = (*(layout or (earlier.pop().layout if earlier else _ANYTHING)), Step("transform", relation))
        else:
            layout = _combined(_found(chunk), layout) if layout else _found(chunk)
    return layout


def _chains(text: str) -> list[_Chain]:
    groups: list[list[re.Match[str]]] = []
    for chunk in _CHUNK.finditer(text):
        awaited = groups and groups[-1][-1]["relation"] and not groups[-1][-1]["back"]
        if groups and not chunk["also"] and (chunk["relation"] or awaited):
            groups[-1].append(chunk)
        else:
            groups.append([chunk])
    chains: list[_Chain] = []
    for group in groups:
        layout = _nested(group, chains)
        if group[0]["also"] and chains:
            chains[-1] = chains[-1]._replace(layout=_combined(chains[-1].layout, layout))
        else:
            chains.append(_Chain(layout, text[: group[0].start()]))
    return chains or [_Chain(_ANYTHING, "")]


def _all_of(chains: Sequence[_Chain]) -> Layout:
    return reduce(_combined, (chain.layout for chain in chains))


def scene_layout(words: Sequence[str]) -> Layout:
    """For the wording of CLEVR-MRT, CLEVR and SHAPES. Any other text gets a layout too, if a poor one."""
    text = " ".join(words) + " "
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    chains = _chains(text)
    for word, cue in _COUNT_COMPARISONS.items():
        if len(chains) == 2 and cue.search(text):
            return (*chains[0].layout, *chains[1].layout, Step("compare", word))
    if same := _SAME.search(text):
        anchor = max(reversed(chains), key=lambda chain: chain.before.endswith("the "))
        alike = _Chain((*anchor.layout, Step("match", same[1] or same[2])), "")
        chains = [*(chain for chain in chains if chain is not anchor), alike]
        text = text[: same.start()] + text[same.end() :]
    elif len(chains) == 3 and _UNION.search(text):
        counted = max(chains, key=lambda chain: chain.before.endswith(("many ", "different ", "of ")))
        first, second = (chain.layout for chain in chains if chain is not counted)
        chains = [counted, _Chain(_combined(first, second, "or"), "")]
    if _COUNT.search(text):
        return (*_all_of(chains), Step("measure", "count"))
    if re.search(r"\b(?:what|which)\b", text):
        asked = re.search(rf"\b(?:{_ATTRIBUTE})\b", text)
        return (*_all_of(chains), Step("describe", asked[0] if asked else "material" if "made " in text else "what"))
    return (*_all_of(chains), Step("measure", "is"))


_FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        "a an the this that these those there here it its he she his her they their them you your we i s t "
        "is are was were be been being am do does did has have had can could will would should may might "
        "of in on at to for from by with about as into onto over under near next up down out off and or not "
        "any some all many much kind type sort picture photo image shown seen visible very",
    )
).union(INSTANCES["describe"], INSTANCES["transform"])


def photo_layout(words: Sequence[str]) -> Layout:
    """For open text: `describe` of the first two content words, which makes the slides' largest VQA layout."""
    content = [word for word in words if word.isalpha() and word not in _FUNCTION_WORDS]
    finds: list[Layout] = [(Step("find", word),) for word in content[:2]]
    asked = [word for word in words if word in ATTRIBUTES] + [word for word in words if word in INSTANCES["describe"]]
    root = "count" if _COUNT.search(" ".join(words)) else asked[0] if asked else "is"
    return (*reduce(_combined, finds or [_ANYTHING]), Step("describe", root))
