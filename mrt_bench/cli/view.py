"""mrt-view"""

from pathlib import Path

import click

from mrt_bench.cli.common import Command, data_option
from mrt_bench.errors import UserError
from mrt_bench.progress import printable


@click.command(cls=Command)
@click.argument("target", metavar="[SCENE|QUESTION_ID]", default="0")
@data_option
@click.option(
    "--split",
    type=click.Choice(["train", "val", "test"]),
    help="The scene's split.  [default: test, if it has scenes]",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="FILE.png for a contact sheet, FILE.html for a page.  [default: such as view-test-000000.png]",
)
@click.option("--overwrite", is_flag=True, help="Replace FILE even if mrt-view did not make it.")
def main(target: str, data: Path, split: str | None, out: Path | None, overwrite: bool) -> None:
    """Picture a scene or a question: all views, a map from above, the questions with programs and answers.

    SCENE is a number, 0 by default. A question's id may be given without its hash, as in test-000017-3.
    """
    from mrt_bench.dataset.store import Store
    from mrt_bench.pictures.output import write_stamped
    from mrt_bench.pictures.subject import STAMP, find_subject
    from mrt_bench.pictures.viewer import contact_sheet, scene_page

    if out and out.suffix.lower() not in (".png", ".html"):
        raise UserError(f"--out {out} is neither a picture nor a page: end its name in .png or .html.")
    subject = find_subject(Store(data), target, split)
    out = out or Path(f"view-{subject.name}.png")
    content = contact_sheet(subject) if out.suffix.lower() == ".png" else scene_page(subject)
    write_stamped(out, content, STAMP, overwrite=overwrite)
    click.echo(printable(out))
