"""Writing a stored set in another layout."""

import importlib
from collections.abc import Callable, Mapping
from pathlib import Path

from mrt_bench.dataset.formats.about import About
from mrt_bench.dataset.formats.destination import Listing, export_folder
from mrt_bench.dataset.formats.hiding import GUESSABLE_SEED_BELOW, HIDDEN_SPLIT
from mrt_bench.dataset.formats.outgoing import Outgoing
from mrt_bench.dataset.manifest import read_manifest
from mrt_bench.progress import note, progress

_SECRET_SEED = "import secrets; print(secrets.randbits(63))"


def export_set(
    root: Path,
    out: Path,
    format_name: str,
    *,
    images: bool = True,
    hide_answers: bool = False,
    licence: str | None = None,
    overwrite: bool = False,
    extras: Mapping[str, Callable[[Outgoing, Path], None]] | None = None,
) -> Outgoing:
    """`format_name` is one of FORMATS. The result says what was written.

    `extras` maps the name of a further entry to the function that adds it to the finished files.
    """
    extras = extras or {}
    writer = importlib.import_module(f"{__package__}.write_{format_name.replace('-', '_')}")
    outgoing = Outgoing(root, images=images, hide_answers=hide_answers, licence=licence)
    with (
        export_folder(out, Listing(format_name, [*writer.ENTRIES, *extras]), root, overwrite=overwrite) as folder,
        progress("Exporting", sum(outgoing.scene_counts.values()), "scenes") as outgoing.advance,
    ):
        for write in (writer.write, *extras.values()):
            write(outgoing, folder)
    if hide_answers:
        _warn_of_weak_hiding(root, outgoing)
    return outgoing


def _warn_of_weak_hiding(root: Path, outgoing: Outgoing) -> None:
    if HIDDEN_SPLIT not in outgoing.scene_counts:
        note(f"Warning: only the seed was hidden, as the set has no {HIDDEN_SPLIT} split.")
        return
    seeds = About.of_manifest(read_manifest(root)).making.seeds
    for name, command, gain in (
        ("scenes", "mrt-render", "make every test answer again"),
        ("questions", "mrt-questions", "replay the draws that chose the test questions"),
    ):
        if seeds.get(name, GUESSABLE_SEED_BELOW) < GUESSABLE_SEED_BELOW:
            note(
                f"Warning: the seed of the {name} is small enough to guess, and whoever guesses it can {gain}. "
                f'For a secret test split, give {command} a --seed from: python -c "{_SECRET_SEED}"'
            )
            return
