"""Explains the pause when kernels are compiled."""

from contextlib import AbstractContextManager
from typing import Any

from numba.core import event

from hedgeprobe.cli.console import note


class _Notice(event.Listener):
    shown = False

    def on_start(self, _: Any) -> None:
        if not self.shown:
            self.shown = True
            note("Compiling for this machine. It takes some seconds, once; later runs load the result.")

    def on_end(self, _: Any) -> None:
        """Numba requires it."""


def compilation_notice() -> AbstractContextManager[Any]:
    """Prints one line if anything inside misses the disk cache."""
    return event.install_listener("numba:compile", _Notice())
