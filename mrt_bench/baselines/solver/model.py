"""The solver as a model like any other: a batch in, and a logit for each answer out."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mrt_bench.baselines.batches import Batch, centred
from mrt_bench.baselines.examples import Examples
from mrt_bench.baselines.models.decoder import Decoder
from mrt_bench.baselines.run_folder import RunSettings
from mrt_bench.baselines.solver.detector import Crops, Detector, Votes
from mrt_bench.baselines.solver.hiding import DENSITY_SHAPE, object_density
from mrt_bench.baselines.solver.parser import GRAMMAR, MAX_STEPS, parse
from mrt_bench.baselines.solver.perception import Perceived, perceive
from mrt_bench.baselines.solver.reasoning import Conclusion, conclude
from mrt_bench.questions.executor import SIGNATURES
from mrt_bench.questions.record import Program
from mrt_bench.scenes.camera import CANONICAL_AZIMUTH_DEG, Camera
from mrt_bench.scenes.objects import ATTRIBUTES
from mrt_bench.scenes.scene import Scene

CPU_VIEWS_AT_ONCE = 8  # more would not stay in its cache
_GUESS_ODDS = 1e-30  # below that of any scene that is tried


def _kind(answer: str) -> str:
    kinds = {"truth": ("yes", "no"), **ATTRIBUTES}
    return next((kind for kind, values in kinds.items() if answer in values), "integer")


class Solver(nn.Module):
    takes_bytes = True  # the parser needs large batches, whose images would fill memory as floats
    density: Tensor
    answer_shares: Tensor
    canonical_azimuth_deg: Tensor

    def __init__(self, run: RunSettings) -> None:
        super().__init__()
        assert run.image_size_px
        self.camera, self.height_share, self.answers = (
            run.shapes.camera,
            run.shapes.height_share,
            run.vocabulary.answers,
        )
        self.kinds = np.array([_kind(answer) for answer in self.answers])
        self.parser = Decoder(run.shapes.words, GRAMMAR, MAX_STEPS, run.config)
        self.detector = Detector(run.config.width, run.image_size_px)
        self.register_buffer("density", torch.zeros(DENSITY_SHAPE))
        self.register_buffer("answer_shares", torch.ones(len(self.answers)))
        self.register_buffer("canonical_azimuth_deg", torch.tensor(CANONICAL_AZIMUTH_DEG))

    def learn_priors(self, scenes: Sequence[Scene], examples: Examples) -> None:
        """What train scenes and answers are like, before anything is seen."""
        self.density.copy_(torch.from_numpy(object_density(scenes)))
        self.answer_shares.copy_(torch.from_numpy(np.bincount(examples.answers) / len(examples.answers)))
        if self.camera:
            direction = np.exp(1j * np.radians([scene.canonical_azimuth_deg or 0.0 for scene in scenes])).sum()
            self.canonical_azimuth_deg.fill_(float(np.angle(direction, deg=True)))

    def forward(self, batch: Batch | Crops) -> Tensor | Votes:
        """Crops are for training, which several processes can share only through this method."""
        if isinstance(batch, Crops):
            return self.detector(*batch)
        with torch.inference_mode():  # the parser's many small steps are mostly bookkeeping
            seen, programs = self.perceive(batch), parse(self.parser, batch)
        guesses, odds = _GUESS_ODDS * self.answer_shares.double().cpu().numpy(), []
        for program, view in zip(programs, batch.view_of.tolist(), strict=True):
            found = self.conclude(seen[view], program).odds
            fitting = self.kinds == SIGNATURES[program[-1].function].output
            odds.append(np.array([found.get(answer, 0.0) for answer in self.answers]) + guesses * fitting)
        return torch.from_numpy(np.array(odds)).log()

    def perceive(self, batch: Batch) -> list[Perceived]:
        assert batch.images is not None
        views: list[list[np.ndarray]] = []
        corners_px = self.density.new_zeros(len(batch.images), 2)
        for images in batch.images.split(CPU_VIEWS_AT_ONCE if batch.images.is_cpu else len(batch.images)):
            votes = self.detector(centred(images) if images.dtype == torch.uint8 else images, corners_px[: len(images)])
            views += map(list, zip(*(field.cpu().numpy() for field in votes), strict=True))
        cameras = [None] * len(views) if batch.cameras is None else [Camera(*row) for row in batch.cameras.tolist()]
        return [
            perceive(view, camera, float(self.canonical_azimuth_deg), self.detector.size_px, self.height_share)
            for view, camera in zip(views, cameras, strict=True)
        ]

    def conclude(self, seen: Perceived, program: Program) -> Conclusion:
        return conclude(seen, program, self.density.cpu().numpy())
