"""The `refute` command. Each subcommand imports the solvers only once it runs."""

import gc
import sys

import typer

from refute.cli.challenge import challenge
from refute.cli.check import check
from refute.cli.compare import compare
from refute.cli.copy import copy
from refute.cli.fit import fit
from refute.cli.paper import paper
from refute.cli.predict import predict
from refute.cli.profile import profile
from refute.cli.reduce import reduce
from refute.cli.sweep import sweep
from refute.errors import InputError

app = typer.Typer(
    help="Does this model of a cell really predict anything?",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
for command in (check, fit, profile, predict, compare, challenge, reduce, paper, sweep, copy):
    app.command()(command)


def main(arguments: list[str] | None = None) -> None:
    """Exit with 0 when the job ran, whatever the verdict; 2 for bad input; 1 otherwise."""
    gc.set_threshold(50_000)  # collecting during the imports is a tenth of a small job
    try:
        app(arguments, prog_name="refute")
    except (InputError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
