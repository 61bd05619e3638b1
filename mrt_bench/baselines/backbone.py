"""The frozen, pretrained network that turns pixels into features."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from mrt_bench.baselines.request import WEIGHTS_SUFFIX
from mrt_bench.errors import UserError


class Backbone(nn.Module):
    """From bytes [view, RGB, y, x] to features [view, channel, y, x]."""

    mean: Tensor
    std: Tensor

    def __init__(self, layers: nn.Module, mean: Sequence[float], std: Sequence[float]) -> None:
        super().__init__()
        self.layers = layers
        self.register_buffer("mean", 255 * torch.tensor(mean).view(3, 1, 1))
        self.register_buffer("std", 255 * torch.tensor(std).view(3, 1, 1))
        self.requires_grad_(False).eval()
        self.sha256 = hashlib.sha256(save({k: v.contiguous() for k, v in self.state_dict().items()})).hexdigest()

    def forward(self, pixels: Tensor) -> Tensor:
        """In float16, as the cache holds them, so that a model is given the same numbers with and without it."""
        normalised = ((pixels - self.mean) / self.std).contiguous(memory_format=torch.channels_last)
        return self.layers(normalised).half().contiguous()


class _TimmStage(nn.Module):
    def __init__(self, network: nn.Module, fixed_size_px: list[int] | None) -> None:
        super().__init__()
        self.network, self.fixed_size_px = network, fixed_size_px

    def forward(self, images: Tensor) -> Tensor:
        if self.fixed_size_px:
            images = nn.functional.interpolate(images, self.fixed_size_px, mode="bilinear")
        (features,) = self.network(images)
        return features.permute(0, 3, 1, 2) if getattr(self.network, "output_fmt", None) == "NHWC" else features


def load_backbone(choice: str, stride: int, size_px: tuple[int, int]) -> Backbone:
    import torchvision

    name, _, file = choice.partition("=")
    if file and not (file.endswith(WEIGHTS_SUFFIX) and Path(file).is_file()):
        raise UserError(
            f"the backbone's weights, {file}, are not a {WEIGHTS_SUFFIX} file that exists: name one. No pickle is "
            "read, but safetensors.torch.save_file(torch.load(OLD), NEW) converts one that you trust."
        )
    bare = name.removeprefix("torchvision/").removeprefix("timm/")
    of_torchvision = name.startswith("torchvision/") or name in torchvision.models.list_models(torchvision.models)
    try:
        backbone = (_from_torchvision if of_torchvision else _from_timm)(bare, file, stride, size_px)
        backbone(torch.zeros(1, 3, *size_px[::-1], dtype=torch.uint8))
    except UserError:
        raise
    except Exception as error:  # two libraries, their downloaders and their file readers share no class of error
        cause = " ".join(str(error).split())[:160] or type(error).__name__
        raise UserError(
            f"the backbone {choice} could not be loaded ({cause}): check its name and the network connection, or "
            f"give its weights with --backbone NAME=FILE{WEIGHTS_SUFFIX}."
        ) from None
    return backbone


def _from_torchvision(name: str, file: str, stride: int, size_px: tuple[int, int]) -> Backbone:
    from torchvision.models import get_model, get_model_weights

    known = get_model_weights(name)
    weights = known.__members__.get("IMAGENET1K_V1") or known["DEFAULT"]  # the paper predates the later ones
    network = get_model(name, weights=None if file else weights)
    if file:
        network.load_state_dict(load_file(file))
    children = network.eval().children()
    layers = [layer for child in children for layer in (child if isinstance(child, nn.Sequential) else [child])]
    images, kept = torch.zeros(1, 3, 256, 256), 0
    with torch.no_grad():
        for layer in layers:
            images = layer(images)
            # Unpadded layers lose a few pixels, so the limit lies between this stride's size and the next one's.
            if images.ndim != 4 or images.shape[2] != images.shape[3] or images.shape[2] < 0.7 * 256 / stride:
                break
            kept += 1
            if name.startswith("vit"):
                break
    if kept < 2:
        raise UserError(f"torchvision's {name} is not a chain of convolutional stages: use timm's version of it.")
    preparation = weights.transforms()
    return Backbone(nn.Sequential(*layers[:kept]), preparation.mean, preparation.std)


def _from_timm(name: str, file: str, stride: int, size_px: tuple[int, int]) -> Backbone:
    import timm

    if not timm.is_model(name) or not (source := timm.get_pretrained_cfg(name)):
        raise UserError(f"neither timm nor torchvision has a model named {name}: correct --backbone.")
    options: dict[str, Any] = {"features_only": True}
    if source.fixed_input_size:  # a transformer, which takes whole patches
        options["img_size"] = [-(-side // 32) * 32 for side in size_px[::-1]]
    untrained: Any = timm.create_model(name, **options)
    strides = [each["reduction"] for each in untrained.feature_info]
    stage = max((number for number, each in enumerate(strides) if each <= stride), default=0)
    if file:  # timm overlooks missing weights when it cuts a model, which would leave them random
        timm.create_model(name).load_state_dict(load_file(file))
    overlay = {"file": file, "custom_load": False} if file else None
    network = timm.create_model(
        name, pretrained=True, pretrained_cfg_overlay=overlay, out_indices=[stage - len(strides)], **options
    )
    return Backbone(_TimmStage(network, options.get("img_size")), source.mean, source.std)
