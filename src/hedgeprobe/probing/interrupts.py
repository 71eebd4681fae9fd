"""Lets Ctrl-C, SIGTERM and time-outs break a wait on the rig, and never a half-recorded sample."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar

from hedgeprobe.errors import InputError
from hedgeprobe.plants.plant import RigError

Result = TypeVar("Result")
_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]
_INSISTENT = 3


class Interrupts:
    """Holds signals back until `check` or `waiting`. Once `ramping`, only a third Ctrl-C gets through."""

    def __init__(self, timeout: float | None) -> None:
        self.ramping = False
        self._timeout, self._waiting = timeout, False
        self._received: list[int] = []
        self._handlers: dict[int, Any] = {}
        self._in_main = threading.current_thread() is threading.main_thread()
        if timeout is not None and not (self._in_main and hasattr(signal, "setitimer")):
            raise InputError("timeout works only in the main thread, and not on Windows.")

    def __enter__(self) -> Self:
        for number in _STOPS if self._in_main else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                self._handlers[number] = signal.signal(number, self._on_stop)
        if self._timeout is not None:
            self._handlers[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._on_alarm)
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self.ramping = False
        if kind is None:
            self.check()

    def check(self) -> None:
        """Raise KeyboardInterrupt or SystemExit if a signal has asked to stop."""
        if self._received and (not self.ramping or self._received.count(signal.SIGINT) >= _INSISTENT):
            first = self._received[0]
            raise KeyboardInterrupt if first == signal.SIGINT else SystemExit(128 + first)

    def waiting(self, call: Callable[..., Result], *arguments: Any, timed: bool = True) -> Result:
        """Make a call that a signal or the time-out may cut short."""
        timeout = self._timeout if timed else None
        try:
            self._waiting = True
            self.check()
            if timeout:
                signal.setitimer(signal.ITIMER_REAL, timeout)
            return call(*arguments)
        finally:
            self._waiting = False
            if timeout:
                signal.setitimer(signal.ITIMER_REAL, 0)

    def _on_stop(self, number: int, frame: object) -> None:
        self._received.append(number)
        if self._waiting:
            self.check()

    def _on_alarm(self, number: int, frame: object) -> None:
        if self._waiting:
            raise RigError(f"The rig did not answer within {self._timeout:g} s.")
