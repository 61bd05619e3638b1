"""Module networks' samples a second: each layout run alone, beside a batch's layouts run together.

Both ways use the same model, and both run the stem and the layout policy on the whole batch. The questions are of all
families, N2NMN follows their expert layouts, and the features are random numbers in the backbone's shape.
"""

import argparse
import tempfile
import time
from pathlib import Path

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchmarks.measure import measure
from mrt_bench.baselines.batches import BatchMaker
from mrt_bench.baselines.config import CONFIGS, Budget, usual_config
from mrt_bench.baselines.examples import Examples, Shuffler, Vocabulary
from mrt_bench.baselines.loop import flushed_denormals
from mrt_bench.baselines.modular.n2nmn import N2nmn, plan_of
from mrt_bench.baselines.modular.recipes import recipe
from mrt_bench.baselines.modular.tasks import expert_layouts
from mrt_bench.baselines.optimiser import make_optimisers
from mrt_bench.baselines.run_folder import RunSettings, Shapes
from mrt_bench.dataset.store import Store

CHANNELS = {"small": 128, "paper": 512}
IMAGE_PX = (80, 60)
BATCHES = 4


def make_examples(root: Path) -> tuple[Examples, Vocabulary]:
    size = ("--scenes", "60", "--test-scenes", "0", "--views", "1", "--resolution", "80x60")
    measure("mrt-render", "--data", root, "--engine", "baked", *size)
    measure("mrt-questions", "--data", root, "--per-scene", "16", "--all-families")
    store = Store(root)
    questions = list(store.questions("train"))
    vocabulary = Vocabulary.of(questions)
    return Examples(store, "train", questions, vocabulary), vocabulary


def settings_of(name: str, size: str, vocabulary: Vocabulary) -> RunSettings:
    config = usual_config(name, size)
    return RunSettings(
        **dict.fromkeys(("pairs", "backbone_sha256")),
        name=name,
        size=size,
        config=config,
        budget=Budget(1, "steps"),
        seed=0,
        processes=1,
        data="",
        data_sha256="",
        images="features",
        image_size_px=config.image_size_px(IMAGE_PX),
        shapes=Shapes(len(vocabulary.words), len(vocabulary.answers), CHANNELS[size], 0.75, True),
        vocabulary=vocabulary,
    )


def make_batches(model, examples: Examples, run: RunSettings) -> list:
    """Each with its answers, and its expert layouts if the model has a policy."""
    shuffler = Shuffler(examples, run.config.views_per_batch, run.config.questions_per_view, 0)
    layouts, batches = expert_layouts(examples), []
    for selection in map(shuffler.selection, range(BATCHES)):
        images = torch.randn(len(selection.views), run.shapes.channels, *model.stem.grid)
        batch, experts = BatchMaker(examples, None)(selection)._replace(images=images), None
        if isinstance(model, N2nmn):
            rows = [torch.tensor([*map(model.toolbox.names.index, layouts[each])]) for each in selection.questions]
            experts = pad_sequence(rows, batch_first=True)
        batches.append((batch, torch.from_numpy(examples.answers[selection.questions]), experts))
    return batches


def samples_a_second(model, execute, batches, optimisers, seconds: float, clock) -> float:
    """Of training; or without `optimisers`, of answering. The first pass over the batches warms up."""

    def step(batch, answers, experts) -> int:
        with torch.set_grad_enabled(bool(optimisers)):
            plan = model.plan(batch) if experts is None else plan_of(model.policy(batch.tokens, batch.lengths, experts))
            loss = functional.cross_entropy(execute(plan, model.look(batch), batch.view_of), answers)
        if optimisers:
            loss.backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        return len(answers)

    for each in batches:
        step(*each)
    samples, began = 0, clock()
    while clock() - began < seconds:
        samples += sum(step(*each) for each in batches)
    return samples / (clock() - began)


@flushed_denormals()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--config", choices=list(CONFIGS), default="small")
    parser.add_argument("--seconds", type=float, default=2, help="at least this long for each figure")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU seconds, for a machine that is busy")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter

    with tempfile.TemporaryDirectory() as scratch:
        examples, vocabulary = make_examples(Path(scratch, "data"))
        print(f"--config {options.config}, {torch.get_num_threads()} threads. ", end="")
        print(f"Samples a {'CPU ' * options.cpu_time}second.\n")
        print("| Model | Work | Each layout alone | Together |\n|---|---|---|---|")
        for name in ("nmn", "n2nmn-cloning"):
            torch.manual_seed(0)
            run = settings_of(name, options.config, vocabulary)
            model = recipe(name).build(run)
            batches = make_batches(model, examples, run)
            for work, optimisers in (("Training", make_optimisers(model, run.config)), ("Answering", [])):
                model.train(bool(optimisers))
                alone, together = (
                    samples_a_second(model, execute, batches, optimisers, options.seconds, clock)
                    for execute in (model.toolbox.one_by_one, model.toolbox)
                )
                print(f"| {name} | {work} | {alone:,.0f} | {together:,.0f} ({together / alone:.1f}×) |")


if __name__ == "__main__":
    main()
