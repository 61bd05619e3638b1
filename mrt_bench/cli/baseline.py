"""mrt-baseline"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from mrt_bench.baselines.catalog import BASELINES, PAIRS
from mrt_bench.cli.common import Group, data_option, seed_option
from mrt_bench.errors import UserError
from mrt_bench.progress import note, printable

FOLDER = click.Path(file_okay=False, path_type=Path)
_TRAINING = ("size", "assignments", "minutes", "steps", "epochs", "seed", "pairs", "cache_gb")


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
    "--config",
    "size",
    type=click.Choice(["small", "paper"]),
    default="small",
    show_default=True,
    help="small is for a laptop; paper is the paper's architecture, for a GPU.",
)
@click.option("--minutes", type=float, metavar="M", help="Train this long.  [default for small: 10]")
@click.option("--steps", type=int, metavar="N", help="Train on this many batches, which makes a run repeatable.")
@click.option("--epochs", type=float, metavar="N", help="Train on each question N times.  [default for paper: 60]")
@seed_option
@click.option("--pairs", type=click.Choice(PAIRS), help="What a contrastive encoder learns to match.  [default: 2d+3d]")
@click.option(
    "--backbone",
    metavar="NAME[=FILE]",
    help="A timm or torchvision model, a safetensors FILE for the config's model, or both.  [default: the config's]",
)
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change one of the config's settings.")
@click.option("--weights", type=FOLDER, metavar="RUN_DIR", help="Answer with this trained run, and train nothing.")
@click.option(
    "--split", type=click.Choice(["val", "test"]), default="test", show_default=True, help="Which questions to answer."
)
@click.option(
    "--out",
    type=FOLDER,
    metavar="DIR",
    help="The run's folder.  [default: one under runs/, and a copy of predictions.json in the current folder]",
)
@click.option(
    "--precision",
    type=click.Choice(["auto", "float32", "bfloat16", "float16"]),
    default="auto",
    help="auto mixes in 16 bits where the hardware has them.  [default: auto]",
)
@click.option(
    "--cache-gb", type=float, metavar="GB", default=4.0, help="Keep features on disk if they fit in this.  [default: 4]"
)
@click.option("--overwrite", is_flag=True, help="Replace a run with other settings, and anyone's predictions.json.")
def run(name: str, data: Path, **options: Any) -> None:
    """Fit a baseline on the train split, write its predictions and print their score.

    Run it again to go on after an interruption.
    """
    from mrt_bench.baselines.request import Request
    from mrt_bench.baselines.run import run_baseline
    from mrt_bench.dataset.store import Store
    from mrt_bench.scoring.terminal import score_text

    baseline = BASELINES[name]
    contrastive = bool(baseline.design and baseline.design.encoder == "contrastive")
    if options["weights"] and not baseline.trained:
        raise UserError(f"{name} is not trained: leave out --weights.")
    if options["pairs"] and not contrastive:
        raise UserError(f"{name} has no contrastive encoder: leave out --pairs.")
    options["pairs"] = options["pairs"] or ("2d+3d" if contrastive else None)
    if options["weights"] or not baseline.trained:
        _say_unused(_TRAINING, "nothing is trained")
    if not (baseline.trained and baseline.backbone):
        _say_unused(("backbone",), f"{name} has none")
        options["backbone"] = None

    outcome = run_baseline(Request(name, Store(data), trains=baseline.trained, **options))
    if outcome:
        click.echo(score_text(outcome.score) if outcome.score else printable(f"No score: {outcome.unscored}"))
        for title, share in outcome.measures.items():
            click.echo(f"{title}: {share:.2%}")


def _say_unused(names: tuple[str, ...], cause: str) -> None:
    """Not an error, so that one set of options can serve a loop over all baselines."""
    context = click.get_current_context()
    for option in context.command.params:
        if option.name in names and context.get_parameter_source(option.name) is ParameterSource.COMMANDLINE:
            note(f"{option.opts[0]} has no effect, since {cause}.")


@main.command()
@click.argument("folders", nargs=-1, type=FOLDER, metavar="[DIR]...")
@data_option
def table(folders: tuple[Path, ...], data: Path) -> None:
    """Print the runs under each DIR (default: runs) beside the paper's figures, with a table for each data set.

    With --data on the command line, only that set's.
    """
    from mrt_bench.baselines.request import RUNS_FOLDER
    from mrt_bench.baselines.run_folder import describe_data
    from mrt_bench.baselines.table import find_runs, tables
    from mrt_bench.dataset.manifest import read_manifest

    runs = find_runs(folders or ([RUNS_FOLDER] if RUNS_FOLDER.is_dir() else []))
    if click.get_current_context().get_parameter_source("data") is ParameterSource.COMMANDLINE:
        _, sha256 = describe_data(read_manifest(data))
        runs = [each for each in runs if each.settings.data_sha256 == sha256]
    click.echo(tables(runs))


@main.command()
@click.argument("folder", type=FOLDER, metavar="RUN_DIR")
@click.argument("question_id")
@data_option
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE.png",
    help="The picture.  [default: such as explain-test-000017-3.png]",
)
@click.option("--backbone", metavar="NAME[=FILE]", help="Where the run's backbone is now, if it has moved.")
@click.option("--overwrite", is_flag=True, help="Replace FILE even if this command did not make it.")
def explain(
    folder: Path, question_id: str, data: Path, out: Path | None, backbone: str | None, overwrite: bool
) -> None:
    """Draw how a trained scene-solver or module network comes to its answer, step by step.

    A question's id may be given without its hash, as in test-000017-3.
    """
    from mrt_bench.baselines.explain import write_explanation
    from mrt_bench.dataset.store import Store

    click.echo(printable(write_explanation(folder, Store(data), question_id, out, backbone, overwrite=overwrite)))


if __name__ == "__main__":  # for accelerate launch --module
    main()
