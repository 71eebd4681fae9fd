"""The error for bad input, and the messages that several jobs share."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class InputError(ValueError):
    """The caller's data or settings cannot be used. Nothing was changed."""


def unknown(what: str, given: object, choices: Iterable[object]) -> InputError:
    """The error for a mistyped name: suggests the nearest choice and lists the rest."""
    names = [str(choice) for choice in choices]
    folded = {name.casefold(): name for name in names}
    nearest = get_close_matches(str(given).casefold(), folded, n=1)
    hint = f" Did you mean {folded[nearest[0]]!r}?" if nearest else ""
    listed = ", ".join(names[:20]) + (f" and {len(names) - 20} more" if len(names) > 20 else "")
    return InputError(f"Unknown {what} {given!r}.{hint} The choices are: {listed}.")


class MissingExtraError(ImportError):
    """An optional package is needed and not installed."""


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional package, or name the command that installs it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f'This needs {module}. In your clone of hedgeprobe, run: pip install ".[{extra}]"'
        ) from error
