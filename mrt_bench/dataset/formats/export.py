"""Writing a stored set in another layout."""

import importlib
from pathlib import Path

from mrt_bench.dataset.formats.about import About
from mrt_bench.dataset.formats.destination import Listing, export_folder
from mrt_bench.dataset.formats.hiding import GUESSABLE_SEED_BELOW, HIDDEN_SPLIT
from mrt_bench.dataset.formats.outgoing import Outgoing
from mrt_bench.dataset.manifest import read_manifest
from mrt_bench.progress import note, progress


def export_set(
    root: Path,
    out: Path,
    format_name: str,
    *,
    images: bool = True,
    hide_answers: bool = False,
    licence: str | None = None,
    overwrite: bool = False,
) -> Outgoing:
    """`format_name` is one of FORMATS. The result says what was written."""
    writer = importlib.import_module(f"{__package__}.write_{format_name.replace('-', '_')}")
    outgoing = Outgoing(root, images=images, hide_answers=hide_answers, licence=licence)
    with (
        export_folder(out, Listing(format_name, list(writer.ENTRIES)), root, overwrite=overwrite) as folder,
        progress("Exporting", sum(outgoing.scene_counts.values()), "scenes") as outgoing.advance,
    ):
        writer.write(outgoing, folder)
    if hide_answers:
        _warn_of_weak_hiding(root, outgoing)
    return outgoing


def _warn_of_weak_hiding(root: Path, outgoing: Outgoing) -> None:
    seed = About.of_manifest(read_manifest(root)).making.seeds.get("scenes")
    if HIDDEN_SPLIT not in outgoing.scene_counts:
        note(f"Warning: nothing was hidden but the seed, as the set has no {HIDDEN_SPLIT} split.")
    elif seed is not None and seed < GUESSABLE_SEED_BELOW:
        note(
            "Warning: this set's seed is small enough to guess, and whoever guesses it can make the test answers "
            "again. For a secret test split, render with a --seed from: "
            'python -c "import secrets; print(secrets.randbits(63))"'
        )
