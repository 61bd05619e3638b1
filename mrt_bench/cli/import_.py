"""mrt-import"""

from pathlib import Path

import click

from mrt_bench.cli.common import Command, data_option
from mrt_bench.dataset.formats import describe_counts


@click.command(cls=Command)
@click.argument("source", type=click.Path(exists=True, path_type=Path))
@data_option
@click.option(
    "--questions",
    "question_files",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    multiple=True,
    metavar="FILE",
    help="A questions file, in place of any in SOURCE. May be repeated.",
)
@click.option("--split", type=click.Choice(["train", "val", "test"]), help="Put every scene in this split.")
@click.option(
    "--images",
    "image_dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Where the images are, if not in the source's own images folder.",
)
@click.option("--no-images", is_flag=True, help="Read only the scenes and questions.")
def main(
    source: Path,
    data: Path,
    question_files: tuple[Path, ...],
    split: str | None,
    image_dir: Path | None,
    no_images: bool,
) -> None:
    """Copy CLEVR, its generator's output, the published CLEVR-MRT, VQA or an export into a data set.

    SOURCE is a folder, a scenes file or a VQA questions file, and is never changed. Run the same command again to
    finish or mend an import.
    """
    if image_dir and no_images:
        raise click.UsageError("--images and --no-images contradict each other: give one of them.")
    from mrt_bench.dataset.formats.importer import import_set

    manifest = import_set(
        source, data, question_files=question_files, split=split, images=not no_images, image_dir=image_dir
    )
    questions = {"all": sum(shard.entries for shard in manifest.shards if shard.kind == "questions")}
    counts = describe_counts(manifest.scene_counts, questions, images=manifest.resolution_px is not None)
    click.echo(f"Imported {counts} into {click.format_filename(data)}.")
    if not manifest.question_settings:
        click.echo("Add questions with mrt-questions, or run this command again with --questions FILE.", err=True)
