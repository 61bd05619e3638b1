"""Programs and layouts as postfix sequences of tokens, and which token may follow which."""

from collections.abc import Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

END = 0  # the token that closes a sequence, and pads it
NEVER = 10**6  # steps


class Operator(NamedTuple):
    """A token that takes values of some kinds off a stack, and puts one back."""

    inputs: tuple[str, ...]
    output: str


class Grammar:
    """An automaton whose states are stacks of kinds. Token n, from 1, is `operators[n - 1]`.

    A sequence is valid if it leaves one value of an answer kind, and the stack never holds more than `depth`.
    """

    def __init__(self, operators: Sequence[Operator], answer_kinds: Collection[str], depth: int) -> None:
        self.operators = operators
        done = ("<done>",)
        stacks: list[tuple[str, ...]] = [(), done]
        numbers = {stack: number for number, stack in enumerate(stacks)}
        rows = []
        for stack in stacks:  # which grows
            row = [1 if stack == done or (len(stack) == 1 and stack[0] in answer_kinds) else -1]
            for inputs, output in operators:
                kept = stack[: len(stack) - len(inputs)]
                if stack == done or kept + inputs != stack or len(kept) >= depth:
                    row.append(-1)
                    continue
                if (after := (*kept, output)) not in numbers:
                    numbers[after] = len(stacks)
                    stacks.append(after)
                row.append(numbers[after])
            rows.append(row)
        self.following = np.array(rows)  # [state, token] -> the next state, or -1. State 0 is the start.
        self.steps_needed = self._steps_needed()  # [state, token] -> of the shortest ending that starts with it

    def _steps_needed(self) -> np.ndarray:
        """END counts as no step, so a sequence may fill all of its steps."""
        to_finish = np.where(self.following[:, END] < 0, NEVER, 0)
        while True:
            needed = np.where(self.following < 0, NEVER, to_finish[self.following] + 1)
            needed[:, END] -= self.following[:, END] >= 0
            if ((shortest := needed.min(1)) == to_finish).all():
                return needed
            to_finish = shortest

    def accepts(self, sequence: Iterable[int]) -> bool:
        state = 0
        for token in (*sequence, END):
            state = self.following[state, token]
            if state < 0:
                return False
        return True

    def inputs(self, sequence: Iterable[int]) -> list[tuple[int, ...]]:
        """For each token of a valid sequence before END, the positions of the tokens that feed it."""
        stack: list[int] = []
        inputs: list[tuple[int, ...]] = []
        for token in sequence:
            if token == END:
                break
            kept = len(stack) - len(self.operators[token - 1].inputs)
            inputs.append(tuple(stack[kept:]))
            stack[kept:] = [len(inputs) - 1]
        return inputs
