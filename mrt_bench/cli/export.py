"""mrt-export"""

from pathlib import Path

import click

from mrt_bench.cli.common import Command, data_option
from mrt_bench.dataset.formats import FORMATS, describe_counts
from mrt_bench.errors import UserError

MAX_LICENCE_CHARACTERS = 200


@click.command(cls=Command)
@data_option
@click.option(
    "--format",
    "format_name",
    type=click.Choice(FORMATS),
    default=FORMATS[0],
    show_default=True,
    help="CLEVR v1.0's layout, the published CLEVR-MRT's, or Parquet for Hugging Face.",
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    help="A new or empty folder.  [default: mrt-export-FORMAT]",
)
@click.option("--no-images", is_flag=True, help="Write only the scenes and questions.")
@click.option("--hide-answers", is_flag=True, help="Leave out the seed and all from which test answers follow.")
@click.option("--license", "licence", metavar="NAME", help="The licence to state, such as cc-by-4.0.")
@click.option("--overwrite", is_flag=True, help="Write to a folder that is not empty, replacing any export in it.")
def main(
    data: Path,
    format_name: str,
    out: Path | None,
    no_images: bool,
    hide_answers: bool,
    licence: str | None,
    overwrite: bool,
) -> None:
    """Write a data set in a layout that other tools read."""
    if licence and len(licence) > MAX_LICENCE_CHARACTERS:
        raise UserError(f"--license has over {MAX_LICENCE_CHARACTERS} characters: give the licence's name alone.")
    from mrt_bench.dataset.formats.export import export_set

    out = out or Path(f"mrt-export-{format_name}")
    extras = {}
    if format_name == "parquet":
        from mrt_bench.vlm.lmms_folder import FOLDER_NAME, write_task_folder

        extras[FOLDER_NAME] = write_task_folder
    written = export_set(
        data,
        out,
        format_name,
        images=not no_images,
        hide_answers=hide_answers,
        licence=licence,
        overwrite=overwrite,
        extras=extras,
    )
    counts = describe_counts(written.scene_counts, written.question_counts, images=written.has_images)
    click.echo(f"Exported {counts} to {click.format_filename(out)}{', with test answers hidden' * hide_answers}.")
