"""Lets Ctrl-C, SIGTERM and time-outs break a wait on the rig, and never a half-recorded sample."""

import signal
import threading
from collections.abc import Callable
from typing import Any, Self, TypeVar

from hedgeprobe.errors import InputError
from hedgeprobe.plants.plant import RigError

Result = TypeVar("Result")
_STOPS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)]


class Interrupts:
    """Holds a signal back until `check`. A rig that is answering gets `grace` seconds to finish its sample.

    Once `ramping`, signals stop nothing but a third Ctrl-C does, and a call that outlasts the grace after a
    signal fails like any other.
    """

    def __init__(self, timeout: float | None) -> None:
        self.ramping, self.grace = False, 1.0
        self._timeout, self._waiting = timeout, False
        self._received: list[int] = []
        self._handlers: dict[int, Any] = {}
        self._in_main = threading.current_thread() is threading.main_thread()
        self._has_alarm = self._in_main and hasattr(signal, "setitimer")
        if timeout is not None and not self._has_alarm:
            raise InputError("timeout works only in the main thread, and not on Windows.")

    def __enter__(self) -> Self:
        for number in _STOPS if self._in_main else ():
            if signal.getsignal(number) not in (signal.SIG_IGN, None):
                self._handlers[number] = signal.signal(number, self._on_stop)
        return self

    def __exit__(self, kind: object, *error: object) -> None:
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self.ramping = False
        if kind is None:
            self.check()

    @property
    def stopping(self) -> bool:
        return bool(self._received)

    def check(self) -> None:
        """Raise KeyboardInterrupt or SystemExit if a signal has asked to stop."""
        if self._received and (not self.ramping or self._received.count(signal.SIGINT) >= 3):
            first = self._received[0]
            raise KeyboardInterrupt if first == signal.SIGINT else SystemExit(128 + first)

    def calling(self, call: Callable[..., Result], *arguments: Any) -> Result:
        """Make a call to the rig, which a signal or the time-out may cut short."""
        try:
            self._waiting = True
            if self.ramping:
                self.check()
            if self._received or self._timeout:
                self._set_alarm(self.grace if self._received else self._timeout or 0)
            return call(*arguments)
        finally:
            self._waiting = False
            if self._received or self._timeout:
                self._set_alarm(0)

    def _set_alarm(self, seconds: float) -> None:
        if self._has_alarm:
            if signal.SIGALRM not in self._handlers:
                self._handlers[signal.SIGALRM] = signal.signal(signal.SIGALRM, self._on_alarm)
            signal.setitimer(signal.ITIMER_REAL, seconds)

    def _on_stop(self, number: int, frame: object) -> None:
        self._received.append(number)
        if self._waiting:
            if len(self._received) > 1 or not self._has_alarm:
                self.check()
            self._set_alarm(self.grace)

    def _on_alarm(self, number: int, frame: object) -> None:
        if self._waiting:
            self.check()
            raise RigError(
                f"The rig did not answer within {self.grace if self._received else self._timeout:g} s."
            )
