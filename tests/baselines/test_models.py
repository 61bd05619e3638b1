import math

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from mrt_bench.baselines.batches import Batch
from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.baselines.config import CONFIGS, changed
from mrt_bench.baselines.models.build import build_model
from mrt_bench.baselines.models.film import modulate
from mrt_bench.baselines.models.volume import LearnedPose, TruePose, rotation, transformed
from mrt_bench.baselines.optimiser import learning_rate, make_optimisers, orthogonalised
from mrt_bench.baselines.run_folder import Shapes
from mrt_bench.scenes.camera import CANONICAL_AZIMUTH_DEG, Camera

pytestmark = pytest.mark.usefixtures("torch")
TRAINED = [name for name, baseline in BASELINES.items() if baseline.design]
NARROW = "word_width=8 text_width=16 width=12 blocks=2 classifier_width=24 mac_width=16 mac_steps=2 volume_channels=8"
NARROW += " volume_depth=4 learning_rate=0.02"


def model_and_batch(name, size):
    """Three questions on each of three views. Each is asked on every view, with another answer, unless it is blind."""
    torch.manual_seed(0)
    design, config = BASELINES[name].design, changed(CONFIGS[size], NARROW.split())
    images = torch.randn(3, 3, 24, 32) if design.encoder == "contrastive" else torch.randn(3, 16, 3, 4)
    model = build_model(design, config, Shapes(9, 3, images.shape[1], 0.75, True))
    tokens = torch.tensor([[2, 3, 4, 5], [2, 6, 0, 0], [7, 3, 8, 0]]).repeat(3, 1)
    cameras = torch.tensor([Camera.orbit(azimuth, 30) for azimuth in (10, 130, -100)])
    batch = Batch(tokens, (tokens > 0).sum(1), torch.arange(9) // 3, images, cameras, torch.arange(9))
    answers = (torch.arange(9) + (0 if name == "gru" else batch.view_of)) % 3
    return model, batch, answers, config


@pytest.mark.parametrize("size", CONFIGS)
@pytest.mark.parametrize("name", TRAINED)
def test_it_overfits_a_small_batch(name, size):
    model, batch, answers, config = model_and_batch(name, size)
    frozen = {key: value.clone() for key, value in model.state_dict().items() if "encoder.layers" in key}
    optimisers = make_optimisers(model, config)
    for _ in range(300):
        loss = functional.cross_entropy(model.train()(batch), answers)
        if loss < 0.1:
            break
        loss.backward()
        assert all(weight.grad is not None for weight in model.parameters() if weight.requires_grad)
        for optimiser in optimisers:
            optimiser.step()
            optimiser.zero_grad()
    assert loss < 0.1
    assert bool(frozen) == (BASELINES[name].design.encoder != "learned")
    assert all(torch.equal(value, model.state_dict()[key]) for key, value in frozen.items())


@pytest.mark.parametrize("size", CONFIGS)
@pytest.mark.parametrize("name", ["gru", "film-2d-camera", "mac", "film-3d-both"])
def test_an_answer_depends_on_all_of_its_words_and_on_nothing_else_in_the_batch(name, size):
    model, batch, _, _ = model_and_batch(name, size)
    together = model.eval()(batch)
    for row, (view, length) in enumerate(zip(batch.view_of.tolist(), batch.lengths, strict=True)):
        tokens = batch.tokens[[row], :length]  # so without padding
        alone = Batch(tokens, length[None], torch.tensor([0]), batch.images[[view]], batch.cameras[[view]], None)
        torch.testing.assert_close(model(alone)[0], together[row], atol=1e-5, rtol=1e-4)
    tokens[0, -1] = 2
    assert not torch.allclose(model(alone)[0], together[row], atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize("size", CONFIGS)
@pytest.mark.parametrize("name", TRAINED)
def test_only_rows_with_a_camera_use_it(name, size):
    model, batch, _, _ = model_and_batch(name, size)
    for weight in model.parameters():  # away from the identity at which the learned pose starts
        weight.data += 0.1 * torch.randn_like(weight)
    same = torch.equal(model.eval()(batch), model(batch._replace(cameras=batch.cameras.roll(1, 0))))
    assert same == (name in ("gru", "film-2d", "film-2d-canonical", "film-3d"))


@pytest.mark.parametrize("size", CONFIGS)
@pytest.mark.parametrize("name", ["film-2d-camera", "mac", "film-3d-both", "film-3d-geometric", "contrastive-rigid"])
def test_mixed_precision_gives_nearly_the_same_loss(name, size):
    model, batch, answers, _ = model_and_batch(name, size)
    exact = functional.cross_entropy(model.eval()(batch), answers)
    # oneDNN has no bfloat16 LSTM on a CPU without the instructions.
    with torch.backends.mkldnn.flags(enabled=False, allow_tf32=None), torch.autocast("cpu", torch.bfloat16):
        mixed = functional.cross_entropy(model(batch), answers)
    mixed.backward()
    assert 0 < abs(mixed.item() - exact.item()) < 0.05


def test_film_at_rest_changes_nothing():
    features = torch.randn(5)
    assert torch.equal(modulate(features, torch.zeros(5), torch.zeros(5)), features)


@pytest.mark.parametrize(("axis", "plane"), [(0, (2, 3)), (1, (4, 2)), (2, (3, 4))])
def test_a_quarter_turn_moves_every_voxel_as_geometry_says(axis, plane):
    volume = torch.randn(1, 2, 5, 5, 5)
    angles = functional.one_hot(torch.tensor([axis]), 3) * math.pi / 2
    turned = transformed(volume, rotation(angles), torch.zeros(1, 3), 1.0)
    # About z, the output at (x, y) is the input at (-y, x); about the other axes likewise, in cyclic order.
    torch.testing.assert_close(turned, volume.flip(plane[1]).transpose(*plane), atol=1e-5, rtol=0)


def test_a_shift_moves_by_whole_voxels_and_brings_in_zeros():
    volume = torch.randn(1, 1, 3, 4, 5)
    shifted = transformed(volume, torch.eye(3)[None], torch.tensor([[2 / 5, 0, 0]]), 0.75)
    torch.testing.assert_close(shifted, functional.pad(volume[..., 1:], (0, 1)))


def blob(centre, shape=(24, 15, 20), extent=(1.0, 0.75, 1.0)):
    """A round one at (x, y, z), in a volume whose voxels are not cubes."""
    z, y, x = (((torch.arange(n) + 0.5) / n * 2 - 1) * e for n, e in zip(shape, extent[::-1], strict=True))
    squares = (x - centre[0]) ** 2 + (y[:, None] - centre[1]) ** 2 + (z[:, None, None] - centre[2]) ** 2
    return torch.exp(-squares / (2 * 0.18**2)).float()[None, None]


@given(st.floats(-180, 180), st.floats(20, 30), st.floats(-0.25, 0.25), st.floats(-0.25, 0.25))
def test_the_true_pose_puts_a_thing_where_the_canonical_camera_has_it(azimuth, elevation, x, y):
    given_camera, canonical = Camera.orbit(azimuth, elevation), Camera.orbit(CANONICAL_AZIMUTH_DEG, 30)
    seen, wanted = (
        blob(camera.world_to_camera[:3, :3] @ np.array([x, y, 0.05])) for camera in (given_camera, canonical)
    )
    turned = transformed(seen, *TruePose()(torch.tensor([given_camera])), 0.75)
    assert (turned - wanted).abs().max() < 0.1


def test_a_turn_does_not_distort_a_volume_that_is_no_cube():
    turned = transformed(blob((0.3, 0, 0)), rotation(torch.tensor([[0, 0, math.pi / 2]])), torch.zeros(1, 3), 0.75)
    assert (turned - blob((0, -0.3, 0))).abs().max() < 0.1


def test_the_learned_pose_starts_as_the_identity():
    volumes = torch.randn(2, 1, 3, 4, 5)
    pose = LearnedPose(CONFIGS["paper"])(torch.randn(2, 6))
    torch.testing.assert_close(transformed(volumes, *pose, 0.75), volumes, atol=1e-5, rtol=0)


def test_the_papers_volume_has_its_shape():
    model = build_model(BASELINES["film-3d-rigid"].design, CONFIGS["paper"], Shapes(9, 3, 1024, 0.75, True)).eval()
    with torch.no_grad():
        volumes = model.lift(Batch(None, None, None, torch.zeros(1, 1024, 14, 14), torch.zeros(1, 6), None))
    assert volumes.shape == (1, 64, 16, 14, 14)


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_muon_levels_the_singular_values(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape)
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    scales = left.T @ orthogonalised(matrix) @ right.T
    assert (scales - torch.eye(12)).abs().max() < 0.35


def test_the_schedule_fits_the_budget():
    small, paper = CONFIGS["small"], CONFIGS["paper"]
    rates = [learning_rate(small, share) / small.learning_rate for share in (0, 0.3, 1 - small.cooldown_share / 2, 1)]
    assert rates == pytest.approx([0.05, 1, 0.5, 0])
    assert {learning_rate(paper, share) for share in (0, 0.5, 0.999)} == {3e-4}
