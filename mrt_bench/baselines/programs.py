"""Programs as trees in postfix order, which is how a decoder writes them."""

from mrt_bench.questions.executor import MAX_PROGRAM_NODES
from mrt_bench.questions.record import Node, Program


def postfix(program: Program) -> Program:
    """The same program with a copy of a node for each use of it. Empty if that takes over MAX_PROGRAM_NODES."""
    nodes: list[Node] = []
    results: list[int] = []
    waiting = [(len(program) - 1, False)] if program else []
    while waiting:
        position, ready = waiting.pop()
        function, inputs, values = program[position]
        if not ready:
            waiting += [(position, True), *((source, False) for source in reversed(inputs))]
            continue
        if len(nodes) == MAX_PROGRAM_NODES:
            return ()
        kept = len(results) - len(inputs)
        nodes.append(Node(function, tuple(results[kept:]), values))
        results[kept:] = [len(nodes) - 1]
    return tuple(nodes)
