import sys
from importlib import import_module

import pytest

from hedgeprobe.errors import MissingExtraError


@pytest.mark.parametrize("extra", ["dask", "river", "sktime"])
def test_a_missing_extra_names_the_command_that_installs_it(extra, monkeypatch):
    for name in [extra, *(name for name in sys.modules if name.startswith(f"{extra}."))]:
        monkeypatch.setitem(sys.modules, name, None)
    monkeypatch.delitem(sys.modules, f"hedgeprobe.integrations.{extra}", raising=False)
    with pytest.raises(MissingExtraError, match=rf"pip install .*\[{extra}\]"):
        import_module(f"hedgeprobe.integrations.{extra}")
