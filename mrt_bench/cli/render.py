"""mrt-render"""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from mrt_bench import shapes
from mrt_bench.cli.common import MAX_WORKERS, Command, data_option, refuse_options, scheduler_option, seed_option
from mrt_bench.errors import UserError
from mrt_bench.progress import format_size
from mrt_bench.render.settings import RenderSettings
from mrt_bench.scenes.presets import PRESETS, split_sizes

if TYPE_CHECKING:
    from mrt_bench.dataset.manifest import Manifest

MAX_SCENES = 10_000_000
MAX_VIEWS = 360
MAX_SAMPLES = 65_536
SIDE_RANGE_PX = (24, 4096)
MAX_SCENE_PIXELS = 500_000_000  # a scene's encoded views are held in memory together
ELEVATION_RANGE_DEG = (5.0, 85.0)


def _resolution(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[int, int] | None:
    if text is None:
        return None
    low, high = SIDE_RANGE_PX
    match = re.fullmatch(r"\s*(\d{1,9})\s*[xX×]\s*(\d{1,9})\s*", text)
    if not match or not all(low <= int(side) <= high for side in match.groups()):
        raise click.BadParameter(f"{text!r} is not WIDTHxHEIGHT, such as 320x240, with sides from {low} to {high}.")
    return int(match[1]), int(match[2])


def _elevation(_context: click.Context, _option: click.Parameter, text: str | None) -> tuple[float, float] | None:
    if text is None:
        return None
    low, high = ELEVATION_RANGE_DEG
    match = re.fullmatch(r"\s*(\d+\.?\d*)\s*(?::\s*(\d+\.?\d*)\s*)?", text)
    if not match or not low <= float(match[1]) <= float(match[2] or match[1]) <= high:
        raise click.BadParameter(
            f"{text!r} is not an angle such as 30 or a range such as 20:30, from {low:g} to {high:g}."
        )
    return float(match[1]), float(match[2] or match[1])


@click.command(cls=Command)
@data_option
@click.option(
    "--scenes",
    type=click.IntRange(1, MAX_SCENES),
    metavar="N",
    help="Train plus val scenes; 5% are val.  [required, except with --preset shapes]",
)
@click.option("--test-scenes", type=click.IntRange(0, MAX_SCENES), metavar="M", help="[default: N × 10000/45600]")
@click.option(
    "--preset",
    type=click.Choice([*PRESETS, shapes.PRESET], case_sensitive=False),
    default="standard",
    show_default=True,
    help="shapes is the 2D SHAPES set, whose size and look are fixed.",
)
@click.option(
    "--engine",
    type=click.Choice(["blender", "baked"], case_sensitive=False),
    default="blender",
    show_default=True,
    help="baked draws the same world far faster, without Blender.",
)
@click.option(
    "--views", type=click.IntRange(1, MAX_VIEWS), metavar="N", help="Beside the canonical one.  [default: 20]"
)
@click.option("--resolution", callback=_resolution, metavar="WxH", help="[default: 320x240]")
@click.option("--elevation", callback=_elevation, metavar="DEG[:DEG]", help="Of the cameras.  [default: 30]")
@click.option("--marker", is_flag=True, help="A cone marks a random canonical direction, and models get no camera.")
@seed_option
@click.option(
    "--image-format", type=click.Choice(["jpeg", "png"], case_sensitive=False), default="jpeg", show_default=True
)
@click.option(
    "--samples", type=click.IntRange(1, MAX_SAMPLES), metavar="K", help="Plain Cycles at K samples, with no denoiser."
)
@click.option(
    "--device", type=click.Choice(["auto", "cpu", "gpu"], case_sensitive=False), default="auto", show_default=True
)
@click.option("--workers", type=click.IntRange(1, MAX_WORKERS), metavar="N", help="Processes.  [default: one per core]")
@scheduler_option
@click.option("--dry-run", is_flag=True, help="Print counts, disk space and time, and write nothing.")
@click.option("--overwrite", is_flag=True, help="Delete the data set in the folder and start again.")
def main(
    data: Path,
    scenes: int | None,
    test_scenes: int | None,
    preset: str,
    engine: Literal["blender", "baked"],
    views: int | None,
    resolution: tuple[int, int] | None,
    elevation: tuple[float, float] | None,
    marker: bool,
    seed: int,
    image_format: Literal["jpeg", "png"],
    samples: int | None,
    device: str,
    workers: int | None,
    scheduler: str | None,
    dry_run: bool,
    overwrite: bool,
) -> None:
    """Sample scenes and render their views. Run it again to resume, to mend or to extend a data set.

    A preset may change the defaults of --views, --resolution and --elevation.
    """
    if preset == shapes.PRESET:
        _draw_shapes(data, seed, dry_run=dry_run, overwrite=overwrite)
        return
    if scenes is None:
        raise click.MissingParameter(param_hint="'--scenes'", param_type="option")
    from mrt_bench.dataset.build_scenes import build_scenes
    from mrt_bench.dataset.render_plan import RenderRequest, cost_of, planned_manifest

    if engine == "baked" and (samples or device == "gpu"):
        raise UserError(
            f"{'--samples' if samples else '--device gpu'} is for Blender: leave it out, or drop --engine baked."
        )
    base = PRESETS[preset].scenes
    settings = replace(
        base,
        seed=seed,
        views=views or base.views,
        resolution_px=resolution or base.resolution_px,
        elevation_deg=elevation or base.elevation_deg,
        marker=marker,
    )
    width_px, height_px = settings.resolution_px
    if (settings.views + 1) * width_px * height_px > MAX_SCENE_PIXELS:
        raise UserError(f"a scene's views may have {MAX_SCENE_PIXELS:,} pixels in all: lower --views or --resolution.")
    render = RenderSettings(engine, image_format, samples)
    request = RenderRequest(
        split_sizes(scenes, test_scenes), preset, settings, render, device, workers, scheduler, overwrite
    )

    manifest = planned_manifest(data, request) if dry_run else build_scenes(data, request)
    _describe(data, manifest, settings.views + 1, dry_run=dry_run)
    if not dry_run:
        return
    cost = cost_of(data, request, manifest)
    click.echo(f"To do:  {cost.scenes:,} scenes")
    click.echo(f"Disk:   about {format_size(cost.size_bytes)}, with {format_size(cost.free_bytes)} free")
    for name in reversed(cost.seconds):
        click.echo(f"Time:   {cost.describe_time(name)} with --engine {name}")
    cost.require_room(data)


def _draw_shapes(data: Path, seed: int, *, dry_run: bool, overwrite: bool) -> None:
    usable = ("data", "preset", "seed", "workers", "dry_run", "overwrite")
    refuse_options("--preset shapes draws a fixed number of 30x30 PNG images, with no engine or camera", but=usable)
    from mrt_bench.shapes.build import build_scenes, planned_manifest

    manifest = (planned_manifest if dry_run else build_scenes)(data, seed, overwrite=overwrite)
    _describe(data, manifest, 1, dry_run=dry_run)


def _describe(data: Path, manifest: "Manifest", views: int, *, dry_run: bool) -> None:
    total = sum(manifest.scene_counts.values())
    splits = ", ".join(f"{count:,} {split}" for split, count in manifest.scene_counts.items())
    size = "x".join(map(str, manifest.resolution_px or ()))
    click.echo(f"Scenes: {total:,} ({splits})")
    click.echo(f"Images: {total * views:,} of {size}, {views} for each scene")
    if not dry_run:
        click.echo(f"Stored: {format_size(sum(shard.size_bytes for shard in manifest.shards))} in {data}")
