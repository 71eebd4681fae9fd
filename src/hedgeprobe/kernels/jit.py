"""The one place that talks to Numba: `step` marks an algorithm, `driver` compiles an entry point.

A step is a plain function that mutates arrays. Other steps and drivers call it, or close over it.
A driver is what Python calls. It is cached on disk and releases the GIL.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, partial
from hashlib import sha256
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, overload

import numba
import numpy as np
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.extending import register_jitable
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Function = TypeVar("Function", bound=Callable[..., Any])

# Never fastmath=True: it deletes NaN checks. These two sets leave NaN and infinity alone.
FUSED = frozenset({"contract"})
SUMS = frozenset({"contract", "reassoc", "nsz"})
# Minima and maxima vectorise only on a promise of no NaN.
EXTREMES = frozenset({"nnan", "nsz"})

_KERNEL_IMPORT = re.compile(r"^from (hedgeprobe\.kernels[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)
_SOURCE_ROOT = Path(__file__).parents[2]


@overload
def step(function: Function, /) -> Function: ...
@overload
def step(*, math: frozenset[str] = ..., inline: bool = ...) -> Callable[[Function], Function]: ...
def step(function: Any = None, /, *, math: frozenset[str] = frozenset(), inline: bool = False) -> Any:
    """Make a function callable from compiled code.

    Steps compile without Numba's allocator. An allocation is then a compile error (`a[:] = b` counts as
    one, so write the loop), and taking a view costs no reference counting. A step may return
    views only inside a tuple.
    """
    if function is None:
        return partial(step, math=math, inline=inline)
    if function.__closure__:
        # One factory's closures would share a symbol, and the linker would keep only the first one loaded.
        _name_by_content(function)
    return register_jitable(_nrt=False, error_model="numpy", fastmath=set(math), forceinline=inline)(function)


def driver(function: Function, /) -> Function:
    """Compile an entry point on its first call. It may close over steps and plain constants."""
    assert isinstance(function, FunctionType)
    # Numba's cache misses edits to a callee in another file, so the sources go into the cache's file name.
    _name_by_content(function)
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "_nrt": False}
    try:
        compiled = numba.njit(cache=True, **options)(function)
        compiled._cache = _QuickCache(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)
    return compiled


def bound(compiled: Any, *arguments: object) -> Callable[[], Any]:
    """Like `partial`, for a driver that is called often: its arguments' types are looked up only once."""
    if not isinstance(compiled, FunctionType):  # which it is with the compiler off
        compiled = compiled.compile(tuple(map(numba.typeof, arguments)))
    return partial(compiled, *arguments)


class _QuickCache(FunctionCache):
    """Loads machine code without first starting the compiler, which imports SciPy and takes 0.3 s.

    That code needs only Numba's runtime. After a miss, the compiler starts itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh = partial(rtsys.initialize, target_context)  # Numba's lock is held
        try:
            return super().load_overload(sig, target_context)
        finally:
            del target_context.refresh


def _name_by_content(function: FunctionType) -> None:
    fingerprint = sha256(repr(list(_ingredients(function))).encode()).hexdigest()[:16]
    function.__qualname__ = f"{function.__name__}_{fingerprint}"


def _ingredients(value: object) -> Iterator[object]:
    """Everything that decides the machine code of a function or of a value that it closes over."""
    if isinstance(value, FunctionType):
        yield value.__module__, value.__name__, _source_digest(Path(value.__code__.co_filename))
        for cell in value.__closure__ or ():
            yield from _ingredients(cell.cell_contents)
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item)
    else:
        yield value


@cache
def _source_digest(path: Path) -> str:
    """A hash of a file and of the kernel files that it imports, however indirectly."""
    source = path.read_text(encoding="utf-8")
    modules = []
    for module, names in _KERNEL_IMPORT.findall(source):
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    files = [_SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py") for module in modules]
    digests = [_source_digest(file) for file in files if file.is_file()]
    return sha256("".join([source, *digests]).encode()).hexdigest()
