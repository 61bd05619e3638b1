"""The layouts that N2NMN's policy learns to copy. Only training and its diagnosis read them."""

from mrt_bench.baselines.examples import words_of
from mrt_bench.baselines.modular.rules import photo_layout
from mrt_bench.baselines.programs import postfix
from mrt_bench.questions.record import Program

_RENAMED = {
    "relate": "transform",
    "intersect": "and",
    "union": "or",
    "equal_integer": "equal",
    "greater_than": "more",
    "less_than": "less",
}
_BY_PREFIX = {"filter": "filter", "same": "relocate", "query": "describe", "equal": "compare"}


def program_expert(program: Program) -> tuple[str, ...]:
    """Modules in postfix order. One `find` or `filter` stands for a whole run of filters."""
    nodes = postfix(program)
    modules: list[str] = []
    for position, (function, _, _) in enumerate(nodes, 1):
        module = _RENAMED.get(function) or _BY_PREFIX.get(function.partition("_")[0], function)
        compared = module in ("count", "describe") and position < len(nodes)  # a comparison takes the maps themselves
        if module == "filter" and modules[-1:] == ["scene"]:
            modules[-1] = "find"
        elif not (compared or module == "unique" or (module == "filter" and modules[-1:] in (["find"], ["filter"]))):
            modules.append(module)
    return tuple(modules)


def text_expert(text: str) -> tuple[str, ...]:
    """For questions that have no programs: NMN's layout, without its words."""
    return tuple(word if module == "combine" else module for module, word in photo_layout(words_of(text)))
