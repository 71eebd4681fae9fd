import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numba.core.errors import NumbaError

import hedgeprobe
from hedgeprobe.kernels.jit import driver, step

PROGRAM = "from hedgeprobe.kernels.entry import entry; print(entry(), sum(entry.stats.cache_hits.values()))"


def run_python(program, **environment):
    command = [sys.executable, "-B", "-c", program]
    return subprocess.check_output(command, env=os.environ | environment, text=True).split()


def test_the_cache_is_used_until_a_distant_callee_changes(tmp_path):
    kernels = tmp_path / "hedgeprobe" / "kernels"
    kernels.mkdir(parents=True)
    (kernels.parent / "__init__.py").touch()
    shutil.copy(Path(hedgeprobe.__file__).parent / "kernels" / "jit.py", kernels)
    template = "from hedgeprobe.kernels.jit import {0}\nfrom hedgeprobe.kernels.{1} import {2}\n"
    template += "@{0}\ndef {3}():\n    return {4}\n"
    (kernels / "entry.py").write_text(template.format("driver", "middle", "middle", "entry", "middle()"))
    (kernels / "middle.py").write_text(template.format("step", "far", "VALUE", "middle", "VALUE"))
    results = []
    for value in 1, 1, 2:
        (kernels / "far.py").write_text(f"VALUE = {value}")
        results.append(run_python(PROGRAM, PYTHONPATH=str(tmp_path)))
    assert results == [["1", "0"], ["1", "1"], ["2", "0"]]


def test_a_step_cannot_allocate():
    @step
    def wasteful(values):
        return (values * 2).sum()

    with pytest.raises(NumbaError):
        driver(lambda values: wasteful(values))(np.ones(3))


def test_a_driver_works_with_nowhere_to_cache(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr("numba.core.caching._CacheLocator.ensure_cache_path", refuse)
    doubled = driver(lambda value: 2 * value)
    assert doubled(2) == 4
    assert doubled.stats.cache_path is None


def test_kernels_are_plain_python_with_the_compiler_off():
    program = "import hedgeprobe as hp; print(hp.rules.AdaHedge(2).run([[1, 0], [0, 1]]).losses[1])"
    assert float(*run_python(program, NUMBA_DISABLE_JIT="1")) == pytest.approx(0.8)


def test_importing_the_package_loads_nothing_heavy():
    program = "import sys, hedgeprobe; print(*sys.modules)"
    assert {"numba", "numpy", "polars", "scipy"}.isdisjoint(run_python(program))


def test_cached_code_loads_without_the_compiler_and_other_code_still_compiles():
    program = "import sys, hedgeprobe as hp; hp.rules.AdaHedge(2).update([1, 0])"
    program += "; print('numba.np.arraymath' in sys.modules)"
    run_python(program)
    program += "; import numba, numpy as np; print(numba.njit(lambda n: np.ones(n).sum())(3))"
    assert run_python(program) == ["False", "3.0"]


def test_closures_cached_by_different_processes_do_not_stand_in_for_each_other(tmp_path):
    (tmp_path / "factory.py").write_text(
        """
from hedgeprobe.kernels.jit import driver, step

def summing(factor):
    @step
    def scaled(n):
        return (scaled_sum(n)) * factor
    @driver
    def total(n):
        return scaled(n)
    return total
""".replace("scaled_sum(n)", " + ".join(f"n ** {1 / power}" for power in range(1, 60)))
    )
    program = "from factory import summing; print(*[summing(factor)(1.0) for factor in {}])"
    results = [run_python(program.format(each), PYTHONPATH=str(tmp_path)) for each in ([1], [2], [1, 2])]
    assert results == [["59.0"], ["118.0"], ["59.0", "118.0"]]
