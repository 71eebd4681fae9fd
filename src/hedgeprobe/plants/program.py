"""A rig that is another program, such as MATLAB, LabVIEW or a serial bridge."""

import math
import os
import queue
import shlex
import subprocess
import sys
import threading
from collections.abc import Sequence
from contextlib import suppress

from hedgeprobe.errors import InputError
from hedgeprobe.kernels.jit import Floats
from hedgeprobe.plants.plant import Plant, RigError
from hedgeprobe.tables.arrays import as_number

_LONGEST_LINE = 2**16
_MOST_UNREAD = 1024


class Program(Plant):
    """Sends each input as a line of numbers, and reads one line of outputs in reply.

    Numbers are separated by spaces or commas. `nan` or an empty line is a missed measurement, and a line
    that starts with # is ignored. The program is started without a shell.
    It should exit when its input ends. `timeout` is the longest wait for a reply, in seconds.
    """

    def __init__(self, command: str | Sequence[str | os.PathLike[str]], timeout: float = 10.0) -> None:
        self._command = _as_arguments(command)
        self._timeout = as_number(timeout, "timeout", above=0, below=1e6)
        self._replies: queue.Queue[str | None] = queue.Queue(_MOST_UNREAD)
        self._requests: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._process = self._start()

    def _start(self) -> subprocess.Popen[bytes]:
        # In a group of its own, the program outlives Ctrl-C and can still be ramped to rest.
        flags = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # the same, on Windows
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                self._command, stdin=pipe, stdout=pipe, start_new_session=True, creationflags=flags
            )
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot start the rig program {self._command[0]!r}: {error}") from None
        # Threads do the blocking, so that a program that stops reading or writing cannot hang the run.
        for work in (self._read_replies, self._write_requests):
            threading.Thread(target=work, args=(process,), daemon=True).start()
        return process

    def _read_replies(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdout
        with process.stdout as replies, suppress(queue.Full):
            while line := replies.readline(_LONGEST_LINE):
                if not line.lstrip().startswith(b"#"):
                    with suppress(queue.Full):  # nobody listens during a blind ramp
                        self._replies.put_nowait(line.decode("utf-8-sig", "replace").strip())
            self._replies.put_nowait(None)

    def _write_requests(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        with suppress(OSError), process.stdin as requests:
            for line in iter(self._requests.get, None):
                requests.write(line)
                requests.flush()

    def apply(self, u: Floats) -> None:
        if self._process.poll() is not None:
            raise RigError(f"The rig program has exited with status {self._process.returncode}.")
        self._requests.put(" ".join(map(repr, map(float, u))).encode() + b"\n")

    def measure(self) -> list[float] | None:
        try:
            line = self._replies.get(timeout=self._timeout)
        except queue.Empty:
            message = f"The rig program did not answer within {self._timeout:g} s. Does it flush each line?"
            raise RigError(message) from None
        if line is None:
            raise RigError("The rig program stopped before it answered.")
        try:
            words = line.split(",") if "," in line else line.split()
            outputs = [float(word) if word.strip() else math.nan for word in words]
        except ValueError:
            raise RigError(f"The rig program sent {line[:80]!r}, which is not a line of numbers.") from None
        if self._replies.qsize() and self._replies.queue[0] is not None:
            raise RigError("The rig program sent more than one line for one input.")
        return outputs or None

    def close(self) -> None:
        """End the program's input, and stop it if it then does not exit within the time-out."""
        self._requests.put(None)
        for stop in (self._process.terminate, self._process.kill):
            try:
                self._process.wait(self._timeout)
            except subprocess.TimeoutExpired:
                stop()
        self._process.wait()


def _as_arguments(command: str | Sequence[str | os.PathLike[str]]) -> list[str]:
    try:
        if isinstance(command, str):
            # Backslashes separate folders on Windows, and escape nothing.
            command = shlex.split(command.replace("\\", "\\\\") if sys.platform == "win32" else command)
        arguments = [os.fspath(argument) for argument in command]
    except (TypeError, ValueError) as error:
        raise InputError(f"Cannot read the rig's command: {error}.") from None
    if not arguments:
        raise InputError("The rig's command is empty.")
    return arguments
