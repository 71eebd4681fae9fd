"""Gathers the commands, and turns bad input into a short message and exit status 2."""

import atexit
import gc
import sys
from contextlib import ExitStack
from importlib import import_module
from typing import Annotated

import typer

from hedgeprobe import __version__
from hedgeprobe.cli.help import Command
from hedgeprobe.errors import InputError, MissingExtraError

COMMANDS = ("combine", "identify", "simulate", "probe", "design", "reproduce")


def build_app(names: tuple[str, ...] = COMMANDS) -> typer.Typer:
    """Each command is the function of that name in the file of that name."""
    # Plain help, because Rich's would double the time that --help takes.
    app = typer.Typer(
        add_completion=False, no_args_is_help=True, rich_markup_mode=None, pretty_exceptions_enable=False
    )
    app.callback()(_about)
    for name in names:
        app.command(cls=Command)(getattr(import_module(f"hedgeprobe.cli.{name}"), name))
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hedgeprobe {__version__}")
        raise typer.Exit


def _about(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Online learning with nothing to tune: combine forecasts, identify systems and probe them safely."""


def main(arguments: list[str] | None = None) -> None:
    """Run one command. Always ends in SystemExit."""
    if arguments is None:  # in our own process, spare the imports a search for garbage at start and exit
        arguments = sys.argv[1:]
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
    chosen = tuple(name for name in COMMANDS if arguments[:1] == [name])
    try:
        with ExitStack() as stack:
            if chosen and "--help" not in arguments:
                from hedgeprobe.cli.compilation import compilation_notice

                stack.enter_context(compilation_notice())
            build_app(chosen or COMMANDS)(arguments, prog_name="hedgeprobe")
    except (InputError, MissingExtraError, OSError) as error:
        print(f"hedgeprobe: {error}", file=sys.stderr)
        sys.exit(2)
