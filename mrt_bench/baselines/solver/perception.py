"""From one view's votes to detections on the floor, in the canonical frame.

In that frame the canonical viewer stands at azimuth 0, so +x is the front and +y is the right.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from mrt_bench.baselines.solver.detector import CELL_PX, LABEL_SLICES, LABELS, MARKER
from mrt_bench.scenes.camera import Camera
from mrt_bench.scenes.objects import HALF_WIDTH

Floats = NDArray[np.float64]

MIN_CELL_MASS = 1e-3
MIN_GROUP_MASS = 0.01
MAX_GROUPS = 32  # an untrained detector sees hundreds
SAME_SPOT = 0.3  # votes this close are for one object, whatever colour they give it
MAX_REACH = 1.6
EVEN_MASS, MASS_SHARPNESS = 0.35, 3.0  # a group of EVEN_MASS is an object half of the time

_MARKER_LABEL = LABEL_SLICES["shape"].start + LABELS["shape"].index(MARKER)
_HALF_WIDTHS = np.array([HALF_WIDTH[size] for size in LABELS["size"]])


class Detection(NamedTuple):
    odds: float  # that it exists
    xy: Floats
    labels: Floats  # probabilities, within each of LABEL_SLICES
    cells: NDArray[np.intp]  # [cell, yx] of those that voted for it


class Perceived(NamedTuple):
    detections: list[Detection]
    camera: Camera  # in the canonical frame
    size_px: tuple[int, int]  # of the image whose cells voted
    height_share: float  # of the image before it was stretched
    marker: Detection | None = None

    def to_px(self, points: Floats) -> Floats:
        """Rows of x, y and depth."""
        return self.camera.project(points, 1, self.height_share) * (
            self.size_px[0],
            self.size_px[1] / self.height_share,
            1,
        )


def on_floor(camera: Camera, points_px: Floats, size_px: tuple[int, int], height_share: float) -> Floats:
    """Where the rays through those points of the stretched image meet the floor."""
    focal = camera.intrinsics(1, 1)[0, 0]
    across = (points_px / size_px - 0.5) * (1 / focal, height_share / focal)
    rotation = camera.world_to_camera[:3, :3]
    rays = across @ rotation[:2] + rotation[2]
    return np.array(camera[:2]) + rays[..., :2] * (camera.z / np.maximum(-rays[..., 2:], 1e-3))


def perceive(
    votes: list[np.ndarray],
    camera: Camera | None,
    canonical_azimuth_deg: float,
    size_px: tuple[int, int],
    height_share: float,
) -> Perceived:
    """`votes` are the fields of one view's `Votes`. Without a camera, the marker gives the canonical direction."""
    voting = votes[0] > math.log(MIN_CELL_MASS)
    log_mass, foot_px, error_px, elevation_deg, log_labels = (field[voting].astype(np.float64) for field in votes)
    mass, cells = np.exp(log_mass.clip(max=0)), np.argwhere(voting)
    find_marker = camera is None
    if camera is None:
        camera = Camera.orbit(0.0, float(np.average(elevation_deg, weights=mass)) if len(mass) else 45.0)
    xy, off = on_floor(camera, np.stack([foot_px, foot_px + error_px]), size_px, height_share)
    groups = _grouped(mass, xy, np.hypot(*(off - xy).T) + 1e-6, log_labels, cells)
    marker = None
    if find_marker:
        marker = max(groups, key=lambda group: min(group.odds, 1) * group.labels[_MARKER_LABEL], default=None)
        canonical_azimuth_deg = math.degrees(math.atan2(marker.xy[1], marker.xy[0])) if marker else 0.0
    turn_rad = -math.radians(canonical_azimuth_deg)
    turn = np.array([[math.cos(turn_rad), math.sin(turn_rad)], [-math.sin(turn_rad), math.cos(turn_rad)]])
    x, y = np.array(camera[:2]) @ turn
    return Perceived(
        [group._replace(xy=group.xy @ turn) for group in groups if group is not marker],
        camera._replace(x=x, y=y, euler_z_rad=camera.euler_z_rad + turn_rad),
        size_px,
        height_share,
        marker._replace(xy=marker.xy @ turn) if marker else None,
    )


def _memberships(mass: Floats, xy: Floats, error: Floats, labels: Floats) -> NDArray[np.bool_]:
    """[group, cell]. The surest free cell starts one, with the votes of its colour that leave no room for another."""
    colors, half_width = labels[:, LABEL_SLICES["color"]], labels[:, LABEL_SLICES["size"]] @ _HALF_WIDTHS
    places, own_reach, free_mass = xy @ (1, 1j), 0.5 * half_width + 0.2 + error, mass.copy()
    groups: list[NDArray[np.bool_]] = []
    sureness = error**-2
    while free_mass.sum() >= MIN_GROUP_MASS and len(groups) < MAX_GROUPS:
        first = (free_mass * sureness).argmax()
        reach = np.where(colors @ colors[first] > 0.2, own_reach + 0.5 * half_width[first], SAME_SPOT)
        members = (free_mass > 0) & (np.abs(places - places[first]) < np.minimum(reach, MAX_REACH))
        if free_mass @ members >= MIN_GROUP_MASS:
            groups.append(members)
        free_mass[members] = 0
    return np.array(groups, bool).reshape(len(groups), len(mass))


def _grouped(mass: Floats, xy: Floats, error: Floats, log_labels: Floats, cells: NDArray[np.intp]) -> list[Detection]:
    members = _memberships(mass, xy, error, np.exp(log_labels))
    masses = members * mass
    totals, shares = masses.sum(1), masses / error**2
    shares /= shares.sum(1, keepdims=True)
    pooled = np.exp(masses @ log_labels / totals[:, None]) + 1e-30
    for part in LABEL_SLICES.values():
        pooled[:, part] /= pooled[:, part].sum(1, keepdims=True)
    odds = (totals / EVEN_MASS) ** MASS_SHARPNESS
    return list(map(Detection, odds.tolist(), shares @ xy, pooled, (cells[each] for each in members)))


def box_px(detection: Detection) -> Floats:
    """Left, top, right and bottom of its cells."""
    return np.concatenate([detection.cells.min(0)[::-1], detection.cells.max(0)[::-1] + 1]) * float(CELL_PX)
