"""From a row's design to its network."""

from torch import nn

from mrt_bench.baselines.catalog import Design
from mrt_bench.baselines.config import Config
from mrt_bench.baselines.models.encoder import volume_encoder
from mrt_bench.baselines.models.film import Film
from mrt_bench.baselines.models.mac import Mac
from mrt_bench.baselines.models.parts import QuestionOnly
from mrt_bench.baselines.models.volume import Frozen, LearnedPose, Lift, TruePose, post_processor
from mrt_bench.baselines.run_folder import Shapes


def build_model(design: Design, config: Config, shapes: Shapes) -> nn.Module:
    words, answers, embedding = shapes.words, shapes.answers, design.embedding and shapes.camera
    if design.model == "gru":
        return QuestionOnly(words, answers, config)
    if design.model == "mac":
        return Mac(words, answers, shapes.channels, config, embedding=embedding)
    if design.model == "film-2d":
        return Film(words, answers, shapes.channels, config, embedding=embedding)
    encoder = volume_encoder(config) if design.encoder == "contrastive" else post_processor(shapes.channels, config)
    pose = LearnedPose(config) if design.transform == "rigid" else TruePose() if design.transform else None
    lift = Lift(encoder if design.encoder == "learned" else Frozen(encoder), pose, shapes.height_share, config)
    return Film(words, answers, config.volume_channels, config, embedding=embedding, lift=lift)
