"""The baselines by name. Each module is imported only when it is run, so that listing them loads nothing."""

from typing import Literal, NamedTuple

PAIRS = ("2d", "3d", "2d+3d")
NCE_ACCURACY = "NCE accuracy on val"


class Design(NamedTuple):
    """Which of the shared parts make a trained row."""

    model: Literal["gru", "film-2d", "mac", "film-3d"]
    embedding: bool = False  # of the camera
    transform: Literal["rigid", "geometric"] | None = None  # of the volume
    encoder: Literal["learned", "frozen", "contrastive"] = "learned"  # of the volume
    canonical: bool = False  # it is shown the canonical view

    @property
    def needs_camera(self) -> bool:
        """MAC has no row without a camera, so it does without one where there is none."""
        return bool(self.transform or (self.embedding and self.model != "mac"))


class Baseline(NamedTuple):
    module: str  # with `recipe(name)` if it is trained, and otherwise with `predict(store, split, questions)`
    supervision: str  # as on the leaderboard
    summary: str
    design: Design | None = None
    published: str | None = None  # its name among the paper's figures
    trained: bool = True
    backbone: bool = True  # whether it looks through the config's pretrained one
    explains: bool = False  # whether its recipe has `explain`


def _trained(design: Design, published: str | None, summary: str) -> Baseline:
    backbone = design.model != "gru" and design.encoder != "contrastive"
    return Baseline("mrt_bench.baselines.rows", "answers", summary, design, published, backbone=backbone)


def _of_slides(summary: str, supervision: str = "answers", *, explains: bool = True) -> Baseline:
    return Baseline("mrt_bench.baselines.modular.recipes", supervision, summary, explains=explains)


BASELINES = {
    "majority": Baseline(
        "mrt_bench.baselines.majority",
        "answers",
        "Always the train split's commonest answer.",
        published="Majority",
        trained=False,
    ),
    "gru": _trained(Design("gru"), "GRU only", "The question alone."),
    "film-2d-canonical": _trained(
        Design("film-2d", canonical=True),
        "Upper bound (canonical views only)",
        "2D FiLM, shown the canonical view: the upper bound.",
    ),
    "film-2d": _trained(Design("film-2d"), "2D FiLM, no camera", "2D FiLM without the camera."),
    "film-2d-camera": _trained(
        Design("film-2d", embedding=True), "2D FiLM, camera embedding", "2D FiLM with a camera embedding."
    ),
    "mac": _trained(Design("mac", embedding=True), "MAC", "MAC, with a camera embedding if there is a camera."),
    "film-3d": _trained(Design("film-3d"), "3D FiLM, no camera", "3D FiLM without the camera."),
    "film-3d-camera": _trained(
        Design("film-3d", embedding=True), "3D FiLM, camera embedding", "3D FiLM with a camera embedding."
    ),
    "film-3d-rigid": _trained(
        Design("film-3d", transform="rigid"), "3D FiLM, rigid transform", "3D FiLM with a learned rigid transform."
    ),
    "film-3d-both": _trained(
        Design("film-3d", embedding=True, transform="rigid"), "3D FiLM, both", "3D FiLM with embedding and transform."
    ),
    "film-3d-frozen": _trained(
        Design("film-3d", transform="rigid", encoder="frozen"),
        "3D FiLM, frozen post-processor",
        "film-3d-rigid with a random, frozen post-processor.",
    ),
    "film-3d-geometric": _trained(
        Design("film-3d", transform="geometric"), None, "3D FiLM, turned by the camera's true pose. Not in the paper."
    ),
    "contrastive-camera": _trained(
        Design("film-3d", embedding=True, encoder="contrastive"),
        "Contrastive ({pairs}), camera embedding",
        "film-3d-camera on a contrastive encoder.",
    ),
    "contrastive-rigid": _trained(
        Design("film-3d", transform="rigid", encoder="contrastive"),
        "Contrastive ({pairs}), rigid transform",
        "film-3d-rigid on a contrastive encoder.",
    ),
    "cnn-bow": _of_slides("Pooled image features beside a bag of words.", explains=False),
    "cnn-lstm": _of_slides("Pooled image features beside an LSTM.", explains=False),
    "cnn-lstm-mcb": _of_slides("cnn-lstm with multimodal compact bilinear pooling.", explains=False),
    "cnn-lstm-sa": _of_slides("cnn-lstm with stacked attention.", explains=False),
    "nmn": _of_slides("A neural module network, on layouts that rules take from the text."),
    "nmn-lstm": _of_slides("nmn with an LSTM on the question."),
    "n2nmn-scratch": _of_slides("An end-to-end module network, whose layouts are found by policy search."),
    "n2nmn-cloning": _of_slides("An end-to-end module network that copies expert layouts.", "programs"),
    "n2nmn-search": _of_slides("n2nmn-cloning, and then policy search.", "programs"),
    "scene-solver": Baseline(
        "mrt_bench.baselines.solver.recipe",
        "scene-labels",
        "Detects the objects, parses the question and runs it. Not like for like with the paper's rows.",
        backbone=False,
        explains=True,
    ),
}
