"""Colours, materials and lights. Both engines read them from here."""

from dataclasses import dataclass, field

Rgb = tuple[float, float, float]  # linear

COLORS_255 = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
EDGE_ROUNDING = 0.1  # radius of a cube's or cylinder's edges, as a share of its half-width
FLOOR_RADIUS = 500.0  # a disc, so that the horizon is the same from every side
LIGHT_HEIGHT = 6.0
LIGHT_JITTER = 1.0


@dataclass(frozen=True)
class AreaLight:
    power_w: float
    side: float
    color: Rgb


@dataclass(frozen=True)
class MetalLobe:
    weight: float
    roughness: float  # Blender's; its square is GGX's α


@dataclass(frozen=True)
class Look:
    colors: dict[str, Rgb] = field(
        default_factory=lambda: {name: (r / 255, g / 255, b / 255) for name, (r, g, b) in COLORS_255.items()}
    )
    marker_color: Rgb = (1.0, 0.2, 0.0)
    floor_albedo: float = 0.8
    lights: tuple[AreaLight, ...] = (
        AreaLight(78.54, 0.5, (1.0, 0.932, 0.817)),
        AreaLight(39.27, 1.0, (1.0, 1.0, 1.0)),
        AreaLight(23.56, 0.5, (0.762, 0.818, 1.0)),
    )
    sun_strength: float = 0.45  # straight down
    sun_angle_rad: float = 0.2  # its diameter
    sharp_lobe: MetalLobe = MetalLobe(0.6, 0.1)
    rough_lobe: MetalLobe = MetalLobe(0.4, 0.447)
    filter_width_px: float = 1.5  # Blackman-Harris


LOOK = Look()
