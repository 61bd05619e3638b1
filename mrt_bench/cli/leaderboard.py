"""mrt-leaderboard"""

from pathlib import Path

import click

from mrt_bench.cli.common import Group, data_option
from mrt_bench.cli.score import FILE, answer_field_option
from mrt_bench.errors import UserError
from mrt_bench.progress import note, printable

board_option = click.option(
    "--board",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default="leaderboard",
    show_default=True,
    help="The leaderboard's folder.",
)


@click.group(cls=Group)
def main() -> None:
    """Keep a leaderboard: a folder with one JSON entry for each result, and the page built from them."""


@main.command()
@click.argument("file", type=FILE)
@data_option
@board_option
@click.option("--name", required=True, help="The model's name.")
@click.option(
    "--supervision",
    required=True,
    type=click.Choice(["answers", "programs", "scene-labels", "zero-shot"]),
    help="The most that the model learnt from: answers only, programs too, scene labels too, or none of this data.",
)
@click.option("--compute", required=True, help='Hardware and time, such as "1 A100, 6 hours".')
@click.option("--url", help="A link to the paper or the code.")
@click.option("--notes", help="What else a reader should know.")
@answer_field_option
@click.option("--overwrite", is_flag=True, help="Replace this model's earlier result on this data set.")
def add(file: Path, data: Path, board: Path, answer_field: str | None, overwrite: bool, **stated: str | None) -> None:
    """Score the test predictions in FILE, and record the result."""
    from mrt_bench.dataset.store import Store
    from mrt_bench.scoring.leaderboard.entries import make_entry, write_entry
    from mrt_bench.scoring.scorer import Scorer
    from mrt_bench.scoring.terminal import score_text

    if not file.is_file():  # a pipe could not be read again for its checksum
        raise UserError(f"{file} is not a file: give the path of a prediction file.")
    store = Store(data)
    store.manifest.require_clevr(data, "the leaderboard")
    if not store.scene_count("test"):
        raise UserError(f"{data} has no test split, which is what the leaderboard ranks: use a set that has one.")
    scorer = Scorer(store, "test")
    score = scorer.score(scorer.outcomes(file, answer_field))
    path = write_entry(board, make_entry(score, store.manifest, file, **stated), overwrite=overwrite)
    click.echo(score_text(score, shown=("overall",)))
    note(printable(f"Wrote {path}. Run mrt-leaderboard build to bring the page up to date."))


@main.command()
@data_option
@board_option
@click.option("--overwrite", is_flag=True, help="Replace an index.html or README.md that this command did not make.")
def build(data: Path, board: Path, overwrite: bool) -> None:
    """Check every entry, and write index.html and README.md. It reads no data set."""
    from mrt_bench.scoring.leaderboard.build import build_board

    for path in build_board(board, overwrite=overwrite):
        click.echo(printable(path))
