"""Which views and questions a model is given, and in what form."""

import math
from collections import Counter

import numpy as np
import pytest
import timm
import torch
import torchvision
from safetensors.torch import save_file

import mrt_bench
from mrt_bench.baselines.backbone import load_backbone
from mrt_bench.baselines.batches import BatchMaker, seen
from mrt_bench.baselines.config import CONFIGS, changed
from mrt_bench.baselines.contrastive import TEMPERATURE, Matching, augmentation, info_nce, nce_hits
from mrt_bench.baselines.examples import Examples, Shuffler, Vocabulary, words_of
from mrt_bench.dataset.store import Store
from mrt_bench.errors import UserError

pytestmark = pytest.mark.usefixtures("torch")
VIEWS = 5  # of each scene in the shared sets, the canonical one first


def examples_of(root, split, **options):
    store = Store(root)
    vocabulary = Vocabulary.of(list(store.questions("train", programs=False)))
    return Examples(store, split, list(store.questions(split, programs=False)), vocabulary, **options), vocabulary


def test_evaluation_is_on_the_views_that_the_loader_gives(standard_set):
    examples, vocabulary = examples_of(standard_set, "test")
    items, maker, visited = mrt_bench.load(standard_set, split="test"), BatchMaker(examples, (160, 120)), []
    for batch in map(maker, examples.on_fixed_views(16)):
        for tokens, length, view, position in zip(*batch[:3], batch.positions.tolist(), strict=True):
            item = items[position]
            words = [word if word in vocabulary.words else "<unknown>" for word in words_of(item.question)]
            assert [vocabulary.words[token] for token in tokens[:length]] == words
            assert np.array_equal(batch.images[view].permute(1, 2, 0), item.image)
            assert batch.cameras[view].tolist() == pytest.approx(item.camera, abs=1e-6)
            visited.append(position)
    assert sorted(visited) == list(range(len(items)))


def test_an_epoch_asks_every_question_once_on_a_view_of_its_scene(standard_set):
    examples, _ = examples_of(standard_set, "train")
    shuffler = Shuffler(examples, 19, 4, seed=0)
    assert shuffler.batches_per_epoch == 3
    selections = [shuffler.selection(number) for number in range(60)]
    assert sorted(np.concatenate([each.questions for each in selections[3:6]])) == list(range(190))
    for each in selections:
        assert np.array_equal(each.views[each.view_of] // VIEWS, examples.scene_of[each.questions])
    counts = Counter(np.concatenate([each.views for each in selections]) % VIEWS)
    assert set(counts) == {1, 2, 3, 4}  # never the canonical view
    assert min(counts.values()) > 240
    assert len({each.views.tobytes() for each in selections}) == 60
    assert np.array_equal(Shuffler(examples, 19, 4, seed=0).selection(41).views, selections[41].views)
    assert not np.array_equal(Shuffler(examples, 19, 4, seed=1).selection(41).views, selections[41].views)


def test_only_the_upper_bound_sees_canonical_views(standard_set):
    for split in ("train", "val", "test"):
        for canonical in (True, False):
            examples, _ = examples_of(standard_set, split, canonical=canonical)
            views = np.concatenate([examples.fixed_views, *examples.shown_views])
            assert set(views % VIEWS == 0) == {canonical}


def test_a_marker_hides_the_camera(marker_set):
    examples, _ = examples_of(marker_set, "train")
    assert BatchMaker(examples, None)(examples.on_fixed_views(8)[0]).cameras is None


def test_the_cache_holds_what_the_backbone_gives(standard_set, strict_set, backbone, tmp_path):
    network = load_backbone(backbone, 8, (64, 48))
    for root in (standard_set, strict_set):  # of one size, so only their content tells their caches apart
        maker = BatchMaker(examples_of(root, "test")[0], (64, 48))
        selection = maker.examples.on_fixed_views(16)[1]
        assert maker.cache_features(network, 1000) == 0
        direct = seen(maker(selection), network).images
        assert maker.cache_features(network, 1e9) > 0
        torch.testing.assert_close(seen(maker(selection), None).images, direct, atol=1e-3, rtol=2e-3)
    for path in (tmp_path / "cache").rglob("*.float16"):
        path.write_bytes(b"cut off")
    maker.cache_features(network, 1e9)
    torch.testing.assert_close(seen(maker(selection), None).images, direct, atol=1e-3, rtol=2e-3)


def test_the_papers_backbone_is_resnet_101_to_its_third_stage(tmp_path):
    resnet = torchvision.models.resnet101().eval()
    for block in resnet.modules():  # or random weights would overflow 16 bits
        if hasattr(block, "bn3"):
            torch.nn.init.constant_(block.bn3.weight, 0.1)
    save_file(resnet.state_dict(), tmp_path / "r.safetensors")
    config, pixels = CONFIGS["paper"], torch.randint(256, (1, 3, 64, 64), dtype=torch.uint8)
    network = load_backbone(f"{config.backbone}={tmp_path}/r.safetensors", config.backbone_stride, (64, 64))
    wanted = torchvision.transforms.functional.normalize(pixels / 255, (0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
    with torch.no_grad():
        wanted = torch.nn.Sequential(*list(resnet.children())[:7])(wanted)
    assert wanted.shape == (1, 1024, 4, 4)
    torch.testing.assert_close(network(pixels).float(), wanted, atol=1e-3, rtol=2e-3)


def test_a_timm_backbone_takes_its_weights_from_the_file_or_fails(tmp_path):
    resnet = timm.create_model("test_resnet").eval()
    save_file(resnet.state_dict(), tmp_path / "r.safetensors")
    network = load_backbone(f"test_resnet={tmp_path}/r.safetensors", 8, (64, 48))
    assert torch.equal(network.layers.network.conv1[0].weight, resnet.conv1[0].weight)
    assert network(torch.zeros(2, 3, 48, 64, dtype=torch.uint8)).shape[2:] == (6, 8)
    save_file({"other": torch.zeros(1)}, tmp_path / "other.safetensors")
    (tmp_path / "empty.safetensors").touch()
    (tmp_path / "pickle.pth").touch()
    for name in ("test_resnet", "squeezenet1_1"):
        for file in ("other.safetensors", "empty.safetensors", "absent.safetensors", "pickle.pth"):
            with pytest.raises(UserError, match=file):
                load_backbone(f"{name}={tmp_path / file}", 8, (64, 48))
    with pytest.raises(UserError, match="resnot18"):
        load_backbone("resnot18", 8, (64, 48))


def test_a_transformer_takes_images_of_any_size(tmp_path):
    save_file(timm.create_model("test_vit").state_dict(), tmp_path / "v.safetensors")
    network = load_backbone(f"test_vit={tmp_path}/v.safetensors", 8, (80, 60))
    assert network(torch.zeros(1, 3, 60, 80, dtype=torch.uint8)).shape[2:] == (4, 6)


def test_weights_that_cannot_be_fetched_are_an_error(monkeypatch):
    def offline(*arguments, **options):
        raise OSError("the network is unreachable")

    monkeypatch.setattr("torchvision.models._api.load_state_dict_from_url", offline)
    monkeypatch.setattr("timm.models._hub.hf_hub_download", offline)
    for name in ("torchvision/squeezenet1_1", "timm/test_resnet"):
        with pytest.raises(UserError, match=r"unreachable.*--backbone NAME=FILE"):
            load_backbone(name, 8, (64, 48))


@pytest.mark.parametrize("pairs", ["2d", "3d", "2d+3d"])
def test_contrastive_pairs(mini_set, pairs):
    train, val = (BatchMaker(examples_of(mini_set, split)[0], (32, 24)) for split in ("train", "val"))
    task = Matching(train, val, pairs, changed(CONFIGS["small"], ["pairs_per_batch=16"]), seed=0)
    for number in range(20):
        first, second = task.views(number)
        assert np.array_equal(first // VIEWS, second // VIEWS)
        assert len(set(first // VIEWS)) == 16
        assert set(first == second) == {pairs == "2d"}
        assert (first % VIEWS).all() and (second % VIEWS).all()
    assert all(views[0] != views[1] and views[0] % VIEWS for views in task.val_views)
    batch = task.batch(3)
    assert torch.equal(batch, task.batch(3))
    assert torch.equal(batch, train.pixels(task.views(3).ravel())) == (pairs == "3d")
    assert sum(torch.equal(*pair) for pair in zip(*batch.chunk(2), strict=True)) == 0


def test_augmentation_keeps_colours_and_sides():
    image = torch.zeros(3, 24, 32, dtype=torch.uint8)
    image[0, :, :16] = image[2, :, 16:] = 200
    augment = augmentation((32, 24))
    torch.manual_seed(0)
    for red, green, blue in (augment(image).int() for _ in range(60)):
        assert (red - blue)[:, 0].min() > 20 and (blue - red)[:, -1].min() > 20
        assert torch.equal(green[:, 0], blue[:, 0])  # the hue is still pure red


def test_the_contrastive_loss_and_accuracy_by_hand():
    first = torch.eye(3)
    assert info_nce(first, first).item() == pytest.approx(math.log(1 + 4 * math.exp(-1 / TEMPERATURE)), rel=1e-2)
    assert info_nce(first[[0, 0, 0]], first[[0, 0, 0]]).item() == pytest.approx(math.log(5))
    assert nce_hits(first, first) == 3
    assert nce_hits(first, first[[0, 2, 1]]) == 1
    # Each row's largest is its true pair, but one false pair beats the weakest of them.
    assert nce_hits(torch.tensor([[0.9, 0.8, 0], [0, 0.7, 0], [0, 0, 0.6]]), first) == 2
