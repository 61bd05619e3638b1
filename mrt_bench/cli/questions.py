"""mrt-questions"""

from pathlib import Path
from typing import Any

import click

from mrt_bench.cli.common import MAX_WORKERS, Command, data_option, refuse_options, scheduler_option, seed_option

PER_SCENE = click.IntRange(1, 200)


@click.command(cls=Command)
@data_option
@click.option(
    "--per-scene",
    type=PER_SCENE,
    metavar="N",
    default=10,
    show_default=True,
    help="Questions on each train and val scene.",
)
@click.option(
    "--test-per-scene", type=PER_SCENE, metavar="N", default=5, show_default=True, help="Questions on each test scene."
)
@click.option(
    "--policy",
    type=click.Choice(["paper", "strict"]),
    help="paper: the original generator's distribution. strict: only questions that need a mental rotation, on views "
    "that show every object.  [default: the preset's]",
)
@click.option(
    "--templates",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="Use this folder of templates, in the format of CLEVR's generator, in place of the built-in ones.",
)
@click.option("--all-families", is_flag=True, help="Also ask from the families that are not spatial.")
@click.option("--list-templates", is_flag=True, help="Show each family with an example, and stop. Needs no data set.")
@seed_option
@click.option(
    "--workers", type=click.IntRange(1, MAX_WORKERS), metavar="N", help="Processes to use.  [default: one per core]"
)
@scheduler_option
@click.option("--overwrite", is_flag=True, help="Replace questions that were imported or made with other settings.")
def main(data: Path, list_templates: bool, **options: Any) -> None:
    """Make questions, programs and canonical-frame answers for a data set's scenes.

    Run it again to resume, to cover scenes that were added, or to remake a damaged shard.
    """
    if list_templates:
        _list_templates(options["templates"], options["policy"] or "paper", options["seed"])
        return
    from mrt_bench.dataset.manifest import read_manifest

    if read_manifest(data).task == "shapes":
        from mrt_bench.shapes import build

        reason = f"{data} holds SHAPES, whose questions follow from the seed that mrt-render was given"
        refuse_options(reason, but=("data", "workers", "overwrite"))
        counts = build.build_questions(data)
    else:
        from mrt_bench.dataset.build_questions import build_questions

        counts = build_questions(data, **options)
    by_split = ", ".join(f"{count:,} {split}" for split, count in counts.items())
    click.echo(f"{data} has {sum(counts.values()):,} questions: {by_split}.")


def _list_templates(folder: Path | None, policy: str, seed: int) -> None:
    from mrt_bench.questions.examples import TRIAL_SCENES, example
    from mrt_bench.questions.templates import load_families

    families = load_families(folder)
    width = max(len(family.name) for family in families)
    for number, family in enumerate(families):
        question = example(family, policy if family.is_spatial else "paper", seed + number)
        shown = (
            f"{question.text} ({question.answer})" if question else f"NEVER SATISFIED on {TRIAL_SCENES} trial scenes"
        )
        click.echo(f"{family.name:{width}}  {'spatial' if family.is_spatial else 'non-spatial':11}  {shown}")
