"""Where a row departs from its config and budget, by the config's name and the kind of data."""

from fnmatch import fnmatchcase
from typing import NamedTuple

from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.dataset.manifest import Task


class Departure(NamedTuple):
    names: str  # shell patterns, as are the next two
    size: str
    task: str
    settings: str = ""  # written as for --set
    steps: int | None = None  # the budget


_ROWS = "nmn* n2nmn* cnn*"
_VGG = "backbone=timm/vgg16.tv_in1k backbone_stride=32"

# Later ones override earlier ones.
_DEPARTURES = (
    Departure("scene-solver", "*", "*", "image_width=320 image_height=240 stretch=true width=48"),
    Departure("scene-solver", "*", "*", "word_width=32 text_width=64 text_layers=1 pretraining_share=0.25"),
    Departure("scene-solver", "*", "*", "views_per_batch=16 questions_per_view=8 validations=3 val_questions=2000"),
    Departure("n2nmn-scratch", "*", "clevr", "layout_steps=5 entropy_weight=0.01"),
    Departure("n2nmn-search", "*", "*", "pretraining_share=1"),
    Departure("n2nmn-search", "small", "*", "learning_rate=1e-3"),
    Departure(_ROWS, "*", "vqa", "bearings=false"),
    Departure(_ROWS, "small", "vqa", "views_per_batch=32 layout_steps=4"),
    # The published sizes, as far as they are known
    Departure(_ROWS, "paper", "*", "stem_layers=0 bearings=false text_width=512 module_width=250 sketch_width=16000"),
    Departure("nmn* n2nmn*", "paper", "clevr", f"{_VGG} image_width=480 image_height=320"),
    Departure("nmn*", "paper", "*", "optimiser=adadelta learning_rate=1 weight_decay=0 gradient_norm=10"),
    Departure("nmn*", "paper", "*", "text_width=1000 text_layers=1 views_per_batch=10"),
    Departure("nmn*", "paper", "vqa", f"{_VGG} image_width=448 image_height=448 views_per_batch=33"),
    Departure(
        "n2nmn*", "paper", "*", "learning_rate=1e-3 cloning_rate=1e-3 weight_decay=5e-6 gradient_norm=10", 50_000
    ),
    Departure("n2nmn-search", "paper", "*", "learning_rate=1e-4"),
    Departure("n2nmn-scratch", "paper", "*", "weight_decay=0", 100_000),
    Departure("n2nmn* cnn*", "paper", "vqa", "backbone=torchvision/resnet152 backbone_stride=32 views_per_batch=21"),
    Departure("n2nmn* cnn*", "paper", "vqa", "image_width=448 image_height=448 text_width=1000 module_width=1024"),
    Departure("n2nmn*", "paper", "vqa", "classifier_width=500 layout_steps=12 dropout=0.5 weight_decay=0", 40_000),
    # SHAPES has one question for each image, and its cells are 10 pixels wide
    Departure(_ROWS, "*", "shapes", "backbone=none backbone_stride=10 stem_layers=2 bearings=false transform_size=3"),
    Departure(_ROWS, "*", "shapes", "views_per_batch=128 questions_per_view=1 layout_steps=6"),
    Departure(_ROWS, "small", "shapes", steps=1000),
    Departure("n2nmn-scratch", "small", "shapes", "entropy_weight=0.03 weight_decay=0.15", 6000),
    Departure(_ROWS, "paper", "shapes", "stretch=false"),
    Departure("nmn*", "paper", "shapes", "module_width=32 learning_rate=0.1 gradient_norm=1 views_per_batch=64"),
    Departure("n2nmn*", "paper", "shapes", "text_width=256 module_width=500 views_per_batch=256 dropout=0.5", 40_000),
    Departure("n2nmn*", "paper", "shapes", "weight_decay=5e-4 entropy_weight=0.5 layout_steps=10"),
    Departure("n2nmn-scratch", "paper", "shapes", "layout_steps=6", 400_000),
)


def departures(name: str, size: str, task: Task) -> list[Departure]:
    return [
        each
        for each in _DEPARTURES
        if name in BASELINES
        and any(fnmatchcase(name, pattern) for pattern in each.names.split())
        and fnmatchcase(size, each.size)
        and fnmatchcase(task, each.task)
    ]
