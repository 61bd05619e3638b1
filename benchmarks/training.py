"""Training samples a second: the authors' way beside ours, with the same model and the same questions.

Their way decodes, resizes and runs the backbone once for each question, in float32. The backbone has random weights
here, so nothing is downloaded; its speed does not depend on them.
"""

import argparse
import copy
import os
import subprocess
import sysconfig
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path

import numpy as np
import torch
import torchvision
from safetensors.torch import save_file

from mrt_bench.baselines.backbone import load_backbone
from mrt_bench.baselines.batches import BatchMaker
from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.baselines.config import CONFIGS
from mrt_bench.baselines.examples import Examples, Selection, Vocabulary
from mrt_bench.baselines.loop import flushed_denormals, loaded, make_accelerator
from mrt_bench.baselines.models.build import build_model
from mrt_bench.baselines.optimiser import make_optimisers
from mrt_bench.baselines.run_folder import Shapes
from mrt_bench.baselines.tasks import Answering
from mrt_bench.dataset.store import Store

SCRIPTS = Path(sysconfig.get_path("scripts"))
ARCHITECTURES = {"small": "resnet18", "paper": "resnet101"}
MODELS = [name for name, row in BASELINES.items() if name.startswith(("film", "mac"))]


def make_data(root: Path) -> Path:
    size = ("--scenes", "12", "--test-scenes", "0", "--views", "1")
    subprocess.run([SCRIPTS / "mrt-render", "--data", root, "--engine", "baked", *size], check=True, stdout=2)
    subprocess.run([SCRIPTS / "mrt-questions", "--data", root, "--per-scene", "40"], check=True, stdout=2)
    return root


def random_weights(name: str, path: Path) -> str:
    network = torchvision.models.get_model(name)
    for key, weight in network.named_parameters():
        if key.endswith("bn3.weight"):  # or a deep network's features overflow 16 bits
            torch.nn.init.constant_(weight, 0.1)
    save_file(network.state_dict(), path)
    return f"{name}={path}"


class OneViewPerQuestion(BatchMaker):
    def __call__(self, selection: Selection):
        questions, views, view_of = selection
        return super().__call__(Selection(questions, views[view_of], np.arange(len(questions))))


def samples_a_second(model, task, config, accelerator, precision, seconds: float, clock) -> float:
    """Over whole steps, after one that warms up."""
    model = copy.deepcopy(model).to(accelerator.device)
    optimisers, samples, began = make_optimisers(model, config), 0, None
    for batch in loaded(task.batch, range(10**9), accelerator):
        with precision():
            loss, count = task.loss(model, batch)
        accelerator.backward(loss)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
        loss.item()  # waits for a GPU
        if began is None:
            began = clock()
            continue
        samples += count
        if clock() - began >= seconds:
            break
    return samples / (clock() - began)


@flushed_denormals()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a data set to use; all its train features are cached")
    parser.add_argument("--config", choices=list(CONFIGS), default="paper")
    parser.add_argument("--models", nargs="+", choices=MODELS, default=["film-2d-camera"], metavar="NAME")
    parser.add_argument("--seconds", type=float, default=2, help="at least this long for each figure")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU seconds, for a machine that is busy")
    options = parser.parse_args()
    config, accelerator = CONFIGS[options.config], make_accelerator()
    clock = time.process_time if options.cpu_time else time.perf_counter

    with tempfile.TemporaryDirectory() as scratch:
        store = Store(options.data or make_data(Path(scratch, "data")))
        os.environ["XDG_CACHE_HOME"] = scratch
        width_px, height_px = store.manifest.resolution_px
        size_px = config.image_size_px((width_px, height_px))
        weights = random_weights(ARCHITECTURES[options.config], Path(scratch, "random.safetensors"))
        backbone = load_backbone(weights, config.backbone_stride, size_px).to(accelerator.device)
        questions = list(store.questions("train", programs=False))
        vocabulary = Vocabulary.of(questions)
        examples = Examples(store, "train", questions, vocabulary)
        theirs, shared, cached = (kind(examples, size_px) for kind in (OneViewPerQuestion, BatchMaker, BatchMaker))
        if not cached.cache_features(backbone, float("inf")):
            parser.error("the features of --data do not fit on the disk: use a smaller set")
        channels = shared.feature_shape(backbone)[0]
        shapes = Shapes(len(vocabulary.words), len(vocabulary.answers), channels, height_px / width_px, True)

        print(f"--config {options.config} on {accelerator.device.type}, {torch.get_num_threads()} threads, ", end="")
        print(f"mixed precision: {accelerator.mixed_precision}. Samples a {'CPU ' * options.cpu_time}second.\n")
        print("| Model | The authors' way | One backbone pass a view | Cached features |\n|---|---|---|---|")
        ways = ((theirs, nullcontext), (shared, accelerator.autocast), (cached, accelerator.autocast))
        for name in options.models:
            model = build_model(BASELINES[name].design, config, shapes)
            tasks = ((Answering(maker, maker, backbone, config, 0), precision) for maker, precision in ways)
            base, *ours = (
                samples_a_second(model, task, config, accelerator, precision, options.seconds, clock)
                for task, precision in tasks
            )
            print(f"| {name} | {base:,.1f} | " + " | ".join(f"{x:,.1f} ({x / base:.1f}×)" for x in ours) + " |")


if __name__ == "__main__":
    main()
