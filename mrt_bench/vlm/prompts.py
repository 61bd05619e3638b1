"""The words that a vision-language model is given. Any change to them needs a new PROMPT_VERSION.

The lmms-eval task folder gets a copy of this file, so all that it imports must need nothing beyond NumPy.
"""

from collections.abc import Sequence

from mrt_bench.scenes.objects import ATTRIBUTES, MAX_OBJECTS, SceneObject
from mrt_bench.scenes.relations import directions

PROMPT_VERSION = 1

_ANSWER_KINDS = (*ATTRIBUTES.values(), ("yes", "no"), tuple(map(str, range(MAX_OBJECTS + 1))))
# By eighths of a turn, from the side on which the picture was taken.
_SIDES = ("near", "near {}", "{}", "far {}", "far")

PICTURE = "The picture shows objects on a floor. Shiny objects are metal, and matte ones are rubber."
_OWN_VIEWPOINT = "You are the viewer: answer from your own viewpoint."
_OTHER_VIEWPOINT = "Answer from the viewpoint of another viewer, not from your own."
_CONE_VIEWPOINT = (
    f"{_OTHER_VIEWPOINT} The viewer stands behind the orange cone and looks over it at the center of the scene. "
    "The cone does not count as an object."
)


def viewpoint(angle_deg: float | None, *, canonical: bool, marker: bool) -> str | None:
    """Where the canonical viewer stands, for a view `angle_deg` anticlockwise of them. None if that is not known."""
    if canonical:
        return _OWN_VIEWPOINT + " The orange cone does not count as an object." * marker
    if marker:
        return _CONE_VIEWPOINT
    if angle_deg is None:
        return None
    # Objects keep 0.4 apart along the canonical axes, so half a degree changes no relation.
    turn_deg = round((180 - angle_deg) % 360 - 180)
    hand, sense = ("right", "counterclockwise") if turn_deg >= 0 else ("left", "clockwise")
    side = _SIDES[round(abs(turn_deg) / 45)].format(hand)
    return (
        f"{_OTHER_VIEWPOINT} To reach the viewer, you would walk {abs(turn_deg)} degrees around the center of the "
        f"scene to your {hand} ({sense} as seen from above). So the viewer is on the {side} side of the scene as you "
        "see it, and faces its center."
    )


def scene_in_words(objects: Sequence[SceneObject], marker_xy: tuple[float, float] | None, azimuth_deg: float) -> str:
    """In place of the picture taken from that azimuth."""
    axes = [directions(azimuth_deg)[relation] for relation in ("right", "behind")]
    things = [(f"{o.size} {o.color} {o.material} {o.shape}", o.position[:2]) for o in objects]
    things += [("orange cone", marker_xy)] if marker_xy else []
    placed = sorted((*(x * axis_x + y * axis_y for axis_x, axis_y in axes), name) for name, (x, y) in things)
    return "\n".join(
        [
            "Objects stand on a floor. Each position is measured from the center of the scene, which you face: "
            "x grows to your right, and y grows away from you. Shiny means metal, and matte means rubber.",
            *(f"- {name} at x = {x:z.2f}, y = {y:z.2f}" for x, y, name in placed),
        ]
    )


def build_prompt(seen: str, viewer: str, question: str, answer: str) -> str:
    """`answer` only picks the kind of answer to list, such as the colours, which the question itself gives away."""
    kinds = [kind for kind in _ANSWER_KINDS if answer in kind] or _ANSWER_KINDS
    return (
        f"{seen}\n\n{viewer}\n\n"
        'Judge by the centers of the objects: "left" and "right" mean further to the viewer\'s left and right, '
        '"in front" means nearer to the viewer, and "behind" means farther from the viewer.\n\n'
        f"Question: {question}\n"
        f"Allowed answers: {', '.join(word for kind in kinds for word in kind)}.\n"
        'End your reply with "Answer:" and one allowed answer.'
    )
