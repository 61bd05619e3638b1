"""The grammar's mask, postfix programs, and the decoder that writes them."""

from itertools import product

import numpy as np

from mrt_bench.baselines.config import CONFIGS
from mrt_bench.baselines.grammar import END, Grammar, Operator
from mrt_bench.baselines.programs import postfix
from mrt_bench.dataset.store import Store
from mrt_bench.questions.executor import check_program, execute
from mrt_bench.questions.record import Node

ARITIES = [((), "map"), (("map",), "map"), (("map", "map"), "map"), (("map",), "answer"), (("map", "map"), "answer")]
TOY = Grammar([Operator(*each) for each in ARITIES], ["answer"], depth=3)


def is_valid(sequence):
    stack = []
    for inputs, output in (ARITIES[token - 1] for token in sequence):
        if len(stack) < len(inputs) or any(stack.pop() != kind for kind in inputs):
            return False
        stack.append(output)
        if len(stack) > 3:
            return False
    return stack == ["answer"]


def test_the_mask_allows_exactly_the_valid_sequences():
    steps = 6
    valid = {each for length in range(steps + 1) for each in product(range(1, 6), repeat=length) if is_valid(each)}
    paths = [((), 0)]
    for left in range(steps, 0, -1):
        assert all((TOY.steps_needed[state] <= left).any() for _, state in paths)  # no dead end
        paths = [
            ((*path, token), TOY.following[state, token])
            for path, state in paths
            for token in np.flatnonzero(TOY.steps_needed[state] <= left)
        ]
    assert {tuple(token for token in path if token != END) for path, _ in paths} == valid
    assert all(map(TOY.accepts, valid)) and not TOY.accepts([1, 1, 4])


def test_a_sampled_sequence_is_valid_and_as_likely_as_when_it_is_given(torch):
    from mrt_bench.baselines.models.decoder import Decoder

    torch.manual_seed(0)
    decoder = Decoder(9, TOY, 6, CONFIGS["small"])
    lengths = torch.randint(1, 8, (64,))
    words = torch.randint(1, 9, (64, 7)) * (torch.arange(7) < lengths[:, None])
    sampled = decoder(words, lengths, sample=True)
    assert all(is_valid([token for token in row if token != END]) for row in sampled.tokens.tolist())
    given = decoder(words, lengths, sampled.tokens)
    torch.testing.assert_close(given.log_likelihood, sampled.log_likelihood)
    short = int(lengths.argmin())  # padding changes nothing
    alone = decoder(words[[short], : lengths[short]], lengths[[short]], sampled.tokens[[short]])
    torch.testing.assert_close(alone.log_likelihood[0], given.log_likelihood[short])


def test_programs_keep_their_meaning_as_tokens(torch, standard_set):
    from mrt_bench.baselines.solver.parser import program_of, tokens_of

    store = Store(standard_set)
    for question in store.questions("train"):
        program, scene = program_of(tokens_of(question.program)), store.scene("train", question.scene_index)
        assert execute(program, scene.objects, scene.canonical_azimuth_deg) == question.answer


def test_a_shared_node_is_copied_within_a_limit():
    def doubling(times):
        return (Node("scene"), *(Node("union", (n, n)) for n in range(times)), Node("count", (times,)))

    check_program(tree := postfix(doubling(3)))
    assert len(tree) == 16 and sorted(source for node in tree for source in node.inputs) == list(range(15))
    assert postfix(doubling(200)) == ()
