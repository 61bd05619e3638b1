"""How well a small network answers from the question alone, with the program standing for a perfect reading.

Scenes are drawn without the visibility rule, which needs a ray pass. The last fifth of them is scored.
"""

import argparse
from dataclasses import replace
from itertools import combinations

import numpy as np

from mrt_bench.questions.blocks import BLOCK_SCENES, Block, make_questions
from mrt_bench.questions.examples import trial_scene
from mrt_bench.questions.executor import SIGNATURES, VALUES
from mrt_bench.questions.record import ANSWERS, Question
from mrt_bench.questions.templates import load_families
from mrt_bench.scenes.presets import PRESETS

MAX_DESCRIPTIONS = 4
HIDDEN_UNITS = 128
EPOCHS = 10
BATCH = 128


def sample(preset_name: str, scenes: int) -> list[Question]:
    preset, questions = PRESETS[preset_name], []
    settings = replace(preset.scenes, views=1)
    families = [f for f in load_families() if f.is_spatial and (len(settings.sizes) > 1 or not f.asks_about_size)]
    for start in range(0, scenes, BLOCK_SCENES):
        block = [trial_scene(index, settings) for index in range(start, min(start + BLOCK_SCENES, scenes))]
        questions += make_questions(Block(block, [None] * len(block), None, families, preset.policy, 10, 0))
    return questions


def features(question: Question, families: list[str]) -> list[bool]:
    """The family, what each description names, and where two descriptions agree or disagree."""
    descriptions = []
    for function, _, values in question.program:
        if function in ("scene", "relate"):
            descriptions.append({})
        if values:
            descriptions[-1][SIGNATURES[function].value] = values[0]
    descriptions += [{}] * (MAX_DESCRIPTIONS - len(descriptions))
    row = [name == question.template for name in families]
    row += [each.get(kind) == value for each in descriptions for kind in VALUES for value in (None, *VALUES[kind])]
    for one, other in combinations(descriptions, 2):
        row += [k in one and k in other and (one[k] == other[k]) == same for k in VALUES for same in (True, False)]
    return row


def held_out_accuracy(inputs: np.ndarray, answers: np.ndarray, training: int) -> float:
    """One hidden layer, trained by gradient descent with momentum and a falling rate."""
    rng = np.random.default_rng(0)
    first = rng.normal(0, 0.1, (inputs.shape[1], HIDDEN_UNITS)).astype(np.float32)
    second = np.zeros((HIDDEN_UNITS, len(ANSWERS)), np.float32)
    velocities = [np.zeros_like(first), np.zeros_like(second)]
    for epoch in range(EPOCHS):
        for batch in np.array_split(rng.permutation(training), max(1, training // BATCH)):
            hidden = np.maximum(inputs[batch] @ first, 0)
            logits = hidden @ second
            error = np.exp(logits - logits.max(axis=1, keepdims=True))
            error /= error.sum(axis=1, keepdims=True)
            error[np.arange(len(batch)), answers[batch]] -= 1
            gradients = inputs[batch].T @ (error @ second.T * (hidden > 0)), hidden.T @ error
            for weights, velocity, gradient in zip((first, second), velocities, gradients, strict=True):
                velocity[:] = 0.9 * velocity + gradient / len(batch) + 1e-4 * weights
                weights -= 0.1 * (1 - epoch / EPOCHS) * velocity
    guesses = (np.maximum(inputs[training:] @ first, 0) @ second).argmax(axis=1)
    return float((guesses == answers[training:]).mean())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=1000)
    parser.add_argument("--presets", nargs="+", choices=["v1", "standard", "strict"], default=["v1", "strict"])
    options = parser.parse_args()
    print("| Preset | Trained on | Scored on | Accuracy, % |\n|---|---|---|---|")
    for preset in options.presets:
        questions = sample(preset, options.scenes)
        families = sorted({question.template for question in questions})
        inputs = np.array([features(question, families) for question in questions], np.float32)
        training = sum(question.scene_index < 0.8 * options.scenes for question in questions)
        accuracy = held_out_accuracy(inputs, np.array([ANSWERS.index(q.answer) for q in questions]), training)
        print(f"| {preset} | {training:,} | {len(questions) - training:,} | {100 * accuracy:.1f} |", flush=True)


if __name__ == "__main__":
    main()
