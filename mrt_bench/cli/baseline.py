"""mrt-baseline"""

from pathlib import Path

import click

from mrt_bench.baselines.catalog import BASELINES
from mrt_bench.cli.common import Group, data_option
from mrt_bench.progress import note, printable


@click.group(cls=Group)
def main() -> None:
    """Run the reference baselines."""


@main.command("list")
@data_option
def list_baselines(data: Path) -> None:
    """Name each baseline, with the supervision that it uses."""
    width = max(map(len, BASELINES))
    for name, baseline in BASELINES.items():
        click.echo(f"{name:{width}}  {baseline.summary} Supervision: {baseline.supervision}.")


@main.command()
@click.argument("name", type=click.Choice(list(BASELINES)), metavar="NAME")
@data_option
@click.option(
    "--split", type=click.Choice(["val", "test"]), default="test", show_default=True, help="Which questions to answer."
)
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default=".",
    help="Where predictions.json goes.  [default: the current folder]",
)
@click.option("--overwrite", is_flag=True, help="Replace a predictions.json that this baseline did not write.")
def run(name: str, data: Path, split: str, out: Path, overwrite: bool) -> None:
    """Fit a baseline on the train split, write its predictions and print their score."""
    from mrt_bench.baselines.run import run_baseline
    from mrt_bench.dataset.store import Store
    from mrt_bench.scoring.scorer import HiddenAnswersError, Scorer
    from mrt_bench.scoring.terminal import score_text

    store = Store(data)
    path = run_baseline(name, store, split, out, overwrite=overwrite)
    note(printable(f"Wrote {path}"))
    try:
        scorer = Scorer(store, split)
    except HiddenAnswersError as hidden:
        click.echo(printable(f"No score: {hidden}"))
    else:
        click.echo(score_text(scorer.score(scorer.outcomes(path))))
