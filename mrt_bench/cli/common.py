"""What all commands share: the --data option, and errors as one line with exit status 2."""

import os
import re
import sys
from pathlib import Path
from typing import Any, NoReturn

import click
from click.core import ParameterSource

from mrt_bench.errors import UserError
from mrt_bench.progress import printable

MAX_WORKERS = 1024
SEED = click.IntRange(0, 2**63 - 1)

data_option = click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    metavar="DIR",
    default="mrt-data",
    envvar="MRT_DATA",
    show_default=True,
    show_envvar=True,
    help="The data set's folder.",
)
seed_option = click.option("--seed", type=SEED, metavar="N", default=0, help="Seed of everything random.  [default: 0]")
scheduler_option = click.option("--scheduler", metavar="ADDRESS", help="Run the jobs on this Dask scheduler's workers.")


def refuse_options(reason: str, *, but: tuple[str, ...]) -> None:
    """Refuses each option on the command line whose parameter is not named in `but`."""
    context = click.get_current_context()
    given = [
        option.opts[0]
        for option in context.command.params
        if option.name not in but and context.get_parameter_source(option.name or "") is ParameterSource.COMMANDLINE
    ]
    if given:
        raise UserError(f"{reason}: leave out {', '.join(given)}.")


def _stop(message: str, status: int = 2) -> NoReturn:
    shortened = re.sub(r"(?<!\S)(\S{150})\S{100,}(\S{100})", r"\1…\2", message)  # a huge value would bury the cure
    click.echo(printable(shortened), err=True)
    sys.exit(status)


class Command(click.Command):
    """Use as `@click.command(cls=Command)`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.context_settings.update(help_option_names=["-h", "--help"], max_content_width=110)

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        for before, word in zip([ctx.info_name, *args], args, strict=False):
            if re.fullmatch(r"(--[\w-]+=)?", word):  # as a path it would mean the current folder
                raise UserError(
                    f"the value after {word or before} is empty, as from an unset shell variable: give one."
                )
        return super().parse_args(ctx, args)

    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Our arrays are small, and starting a BLAS thread per core is a large share of a short command.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        try:
            sys.exit(super().main(*args, **{**kwargs, "standalone_mode": False}))
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
            sys.exit(2)
        except click.ClickException as error:
            _stop(f"Error: {' '.join(error.format_message().split())}")
        except UserError as error:
            _stop(f"Error: {error}")
        except OSError as error:
            where = f": {error.filename}" if error.filename else ""
            _stop(f"Error: {error.strerror or error}{where}. Put that right and run the command again.")
        except click.Abort:
            _stop("Interrupted. Run the same command again to go on.", 130)


class Group(Command, click.Group):
    """Use as `@click.group(cls=Group)`."""
