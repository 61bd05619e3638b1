"""Module networks and the slides' baselines: their parts, and the command on each kind of data."""

import json
from pathlib import Path

import pytest
import torch
from commands import run
from PIL import Image
from torch.nn import functional

import mrt_bench
from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.baselines.config import Budget, changed, usual_config
from mrt_bench.baselines.examples import Vocabulary, words_of
from mrt_bench.baselines.models.fusion import CompactBilinear
from mrt_bench.baselines.modular.n2nmn import plan_of
from mrt_bench.baselines.modular.recipes import recipe
from mrt_bench.baselines.modular.soft_modules import Product
from mrt_bench.baselines.optimiser import make_optimisers
from mrt_bench.baselines.run_folder import RunSettings, Shapes
from mrt_bench.dataset.store import Store

pytestmark = pytest.mark.usefixtures("torch")
ROWS = [name for name, row in BASELINES.items() if row.module.endswith("modular.recipes")]
TINY = [f"--set={each}" for each in ("views_per_batch=4", "questions_per_view=4", "validations=1", "val_questions=32")]


def model_and_batch(name, texts, task="clevr", settings=(), seed=0):
    """The questions are spread over three views."""
    torch.manual_seed(seed)
    words = ("<padding>", "<unknown>", *sorted({word for text in texts for word in words_of(text)}))
    config = changed(usual_config(name, "small", task), ["backbone_stride=8", *settings])
    run = RunSettings(
        **dict.fromkeys(("pairs", "backbone_sha256")),
        **dict.fromkeys(("data", "data_sha256"), ""),
        name=name,
        size="small",
        config=config,
        budget=Budget(1, "steps"),
        seed=0,
        processes=1,
        task=task,
        images="features",
        image_size_px=(32, 24),
        shapes=Shapes(len(words), 3, 16, 0.75, True),
        vocabulary=Vocabulary(words, ("2", "no", "yes")),
    )
    rows = [torch.tensor([*map(words.index, words_of(text))]) for text in texts]
    tokens, numbers = torch.nn.utils.rnn.pad_sequence(rows, batch_first=True), torch.arange(len(texts))
    batch = Batch(tokens, (tokens > 0).sum(1), numbers % 3, torch.randn(3, 16, 3, 4), torch.randn(3, 6), numbers)
    return recipe(name).build(run), batch, config


@pytest.fixture(scope="module")
def texts():
    """One of each of the 90 families."""
    lines = run("mrt-questions", "--list-templates").stdout.splitlines()
    return [line.split(None, 2)[2].rpartition(" (")[0] for line in lines]


@pytest.mark.parametrize("name", ["nmn", "n2nmn-scratch"])
def test_layouts_run_together_as_they_do_alone(name, texts):
    model, batch, _ = model_and_batch(name, texts, settings=["layout_steps=9"])
    results = []
    for execute in (model.toolbox, model.toolbox.one_by_one):
        torch.manual_seed(1)
        plan = model.plan(batch) if name == "nmn" else plan_of(model.policy(batch.tokens, batch.lengths, sample=True))
        logits = execute(plan, model.look(batch), batch.view_of)
        results.append((logits, torch.autograd.grad(logits.sin().mean(), list(model.toolbox.parameters()))))
    assert {token for layout in plan.layouts for token in layout} == set(range(1, len(model.toolbox.names)))
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("name", ROWS)
def test_it_overfits_a_small_batch(name):
    texts = ["What color is the cube?", "What size is the thing left of the ball?"] * 3
    model, batch, config = model_and_batch(name, texts, settings=["learning_rate=0.02"])
    answers, optimisers = (batch.view_of + batch.positions % 2) % 3, make_optimisers(model, config)
    for _ in range(300):
        if (loss := functional.cross_entropy(model(batch), answers)) < 0.1:
            break
        loss.backward()
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    assert loss < 0.1


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(("name", "root"), [("nmn", "measure"), ("n2nmn-scratch", "exist")])
def test_a_high_map_means_yes_from_the_start(name, root, seed):
    model, batch, _ = model_and_batch(name, ["Is it red?"], seed=seed)
    maps, words = torch.tensor([[-2.0], [2.0]]).expand(2, 12), torch.zeros(2, dtype=torch.long)
    low, high = model.toolbox.tools[root](model.look(batch), words, words, maps) @ torch.tensor([0.0, -1.0, 1.0])
    assert high > low + 1


def test_only_the_modules_that_relate_objects_get_the_camera():
    model, batch, _ = model_and_batch("nmn", ["How many cubes are there?", "How many things are left of the cube?"])
    moved = model.eval()(batch) - model(batch._replace(cameras=batch.cameras.roll(1, 0)))
    assert moved.any(1).tolist() == [False, True]


def test_policy_search_follows_the_gradient_of_the_expected_loss():
    """With two steps, a layout is `scene` or `find` and then one of three modules, so the expectation is a sum."""
    settings = ["layout_steps=2", "entropy_weight=0"]
    model, batch, _ = model_and_batch("n2nmn-scratch", ["Is it red?"] * 6000, settings=settings)
    model.eval()
    batch, answers = batch._replace(view_of=0 * batch.view_of), torch.zeros(6000, dtype=torch.long)
    bias, names = model.policy.choice[-1].bias, model.toolbox.names
    (sampled,) = torch.autograd.grad(model(batch, answers), bias)

    layouts = torch.tensor(
        [[*map(names.index, (a, b))] for a in ("scene", "find") for b in ("exist", "count", "describe")]
    )
    decoded = model.policy(batch.tokens[:6], batch.lengths[:6], layouts)
    logits = model.toolbox(plan_of(decoded), model.look(batch), batch.view_of[:6])
    chances = decoded.log_likelihood.exp()
    assert chances.sum().item() == pytest.approx(1)
    (exact,) = torch.autograd.grad(chances @ functional.cross_entropy(logits, answers[:6], reduction="none"), bias)
    assert (sampled - exact).norm() < 0.1 * exact.norm()


def test_the_product_is_that_of_the_slides():
    product, places, vector = Product(8), torch.randn(3, 5, 8), torch.randn(3, 8)
    plain = product.linear(functional.normalize(places * vector[:, None], dim=2) * 8**0.5)[..., 0]
    torch.testing.assert_close(product(places, vector), plain, atol=1e-4, rtol=1e-4)


def test_mcb_is_the_count_sketch_of_the_outer_product():
    model, _, config = model_and_batch(
        "cnn-lstm-mcb", ["Is it red?"], settings=["classifier_width=6", "sketch_width=7"]
    )
    mcb, image, question = CompactBilinear(model.stem, 5, config), torch.randn(1, 6), torch.randn(1, 5)
    outer = (image * mcb.of_image.signs).T * (question * mcb.of_question.signs)
    targets = (mcb.of_image.targets[:, None] + mcb.of_question.targets) % 7
    torch.testing.assert_close(mcb.sketch(image, question)[0], torch.bincount(targets.ravel(), outer.ravel(), 7))


@pytest.fixture
def train(baseline, backbone):
    def call(name, data, *options, status=0):
        seeing = ("--backbone", backbone, "--cache-gb", 0)
        return baseline("run", name, "--data", data, *TINY, "--steps", 3, *seeing, *options, status=status)

    return call


@pytest.mark.parametrize("name", ROWS)
def test_every_row_trains_on_photos(train, vqa_set, name):
    train(name, vqa_set, "--out", "run")
    taught = {question.answer for question in Store(vqa_set).questions("train")}
    assert set(json.loads(Path("run/config.json").read_text())["vocabulary"]["answers"]) == taught
    assert mrt_bench.score("run/predictions.json", vqa_set).missing == 0


def test_layouts_come_from_the_text_alone(train, baseline, standard_set):
    run("mrt-export", "--data", standard_set, "--format", "clevr", "--hide-answers", "--out", "export")
    run("mrt-import", "export", "--data", "hidden")
    for name in ("nmn-lstm", "n2nmn-search"):
        train(name, standard_set, "--out", name)
        assert "cannot be scored" in baseline("run", name, "--data", "hidden", "--weights", name)
        assert Path("predictions.json").read_bytes() == Path(name, "predictions.json").read_bytes()
        assert Image.open(baseline("explain", name, "test-000000-0", "--data", "hidden").strip()).width > 1000


def test_plain_clevr_needs_no_camera(train, mini_set):
    run("mrt-export", "--data", mini_set, "--format", "clevr", "--out", "export")
    for kind, extra in (("scenes", "views"), ("questions", "view")):
        for path in Path("export", kind).iterdir():
            content = json.loads(path.read_text())
            for record in content[kind]:
                del record[extra]
            path.write_text(json.dumps(content))
    run("mrt-import", "export", "--data", "plain")
    for name in ("nmn", "n2nmn-cloning", "cnn-lstm-sa"):
        train(name, Path("plain"), "--out", name)
        assert not json.loads(Path(name, "config.json").read_text())["shapes"]["camera"]
        assert mrt_bench.score(f"{name}/predictions.json", "plain").missing == 0


def test_nmn_learns_shapes_without_seeing_size_6(baseline, shapes_set):
    baseline("run", "nmn", "--data", shapes_set, "--steps", 300, "--set", "max_relations=1", "--set", "validations=1")
    score = mrt_bench.score("predictions.json", shapes_set)
    assert score.accuracy > score.majority + 0.1
    (row,) = (line for line in baseline("table").splitlines() if line.startswith("| nmn "))
    assert "max_relations=1" in row and f"| {score.by_size['6'].accuracy * 100:.1f} | 90.8 " in row
