"""mrt-score"""

import json
from pathlib import Path

import click

from mrt_bench.cli.common import Command, data_option
from mrt_bench.errors import UserError
from mrt_bench.progress import note, printable

FILE = click.Path(dir_okay=False, path_type=Path)

answer_field_option = click.option(
    "--answer-field",
    metavar="NAME",
    help="The field or column with the model's answers.  [default: answer, prediction or text]",
)


@click.command(cls=Command)
@click.argument("file", type=FILE)
@data_option
@click.option(
    "--split", type=click.Choice(["train", "val", "test"]), default="test", show_default=True, help="Which questions."
)
@click.option("--json", "as_json", is_flag=True, help="Print every figure as one JSON object.")
@click.option("--by-family", is_flag=True, help="Also print the accuracy on each family of questions.")
@click.option("--against", type=FILE, metavar="OTHER_FILE", help="Also give the paired difference from this file.")
@click.option("--report", type=FILE, metavar="FILE.html", help="Write a page with plots and a gallery of mistakes.")
@click.option("--csv", type=FILE, metavar="FILE.csv", help="Write each question's outcome.")
@answer_field_option
@click.option("--overwrite", is_flag=True, help="Replace the page or the CSV even if mrt-score did not make it.")
def main(
    file: Path,
    data: Path,
    split: str,
    as_json: bool,
    by_family: bool,
    against: Path | None,
    report: Path | None,
    csv: Path | None,
    answer_field: str | None,
    overwrite: bool,
) -> None:
    """Score the predictions in FILE: JSON, JSON Lines, CSV, TSV, one answer to a line, or a harness's log.

    The simplest is a JSON object from question id to answer. Missing and unreadable answers count as wrong.
    """
    from mrt_bench.dataset.store import Store
    from mrt_bench.pictures.output import write_stamped
    from mrt_bench.scoring.scorer import Scorer
    from mrt_bench.scoring.terminal import score_text

    for output in (report, csv):
        if output and any(source and source.resolve() == output.resolve() for source in (file, against)):
            raise UserError(f"{output} holds the predictions: give the output another name.")
    scorer = Scorer(Store(data), split)
    outcomes = scorer.outcomes(file, answer_field)
    score = scorer.score(outcomes, scorer.outcomes(against, answer_field) if against else None)
    if report:
        from mrt_bench.scoring.report import STAMP, report_page

        # Only the files' names: a report is for passing on, and their folders are nobody's business.
        page = report_page(score, outcomes, scorer.store, file.name, against.name if against else "")
        write_stamped(report, page, STAMP, overwrite=overwrite)
        note(printable(f"Wrote {report}"))
    if csv:
        from mrt_bench.scoring import spreadsheet

        write_stamped(csv, spreadsheet.outcomes_csv(outcomes), spreadsheet.STAMP, overwrite=overwrite)
        note(printable(f"Wrote {csv}"))
    if as_json:
        click.echo(json.dumps(score.to_dict(), indent=2))
    else:
        shown = ("overall", "type", "relations", "size", "angle", "occlusion", *(("family",) if by_family else ()))
        click.echo(score_text(score, str(against), shown=shown))
