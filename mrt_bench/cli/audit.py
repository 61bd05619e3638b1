"""mrt-audit"""

import json
import sys
from functools import partial
from pathlib import Path

import click

from mrt_bench.cli.common import MAX_WORKERS, SEED, Command, data_option

JOB_TIMEOUT_S = 3600


@click.command(cls=Command)
@data_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object in place of the text.")
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="Measure the shortcuts on this split alone. The checks always cover the whole set.",
)
@click.option(
    "--sample",
    type=click.IntRange(min=0),
    metavar="N",
    default=500,
    help="How many scenes have their images decoded and checked.  [default: 500]",
)
@click.option("--seed", type=SEED, metavar="N", default=0, help="Draws that sample.  [default: 0]")
@click.option("--workers", type=click.IntRange(1, MAX_WORKERS), metavar="N", help="[default: one per core]")
def main(data: Path, as_json: bool, split: str | None, sample: int, seed: int, workers: int | None) -> None:
    """Check a data set and measure its shortcuts. The exit status is 1 if a check fails."""
    from mrt_bench.audit import report
    from mrt_bench.audit.run import audit
    from mrt_bench.render.jobs import JobRunner, available_cores

    with JobRunner(workers or available_cores()) as runner:
        job_map = partial(runner.map, timeout_s=JOB_TIMEOUT_S)
        result = audit(data, sample=sample, seed=seed, split=split, job_map=job_map)
    click.echo(json.dumps(report.as_json(result), indent=1) if as_json else report.as_text(result))
    sys.exit(1 if result.failed_checks else 0)
