import copy

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import hedgeprobe as hp
from hedgeprobe import store
from hedgeprobe.identification import Model


@pytest.mark.parametrize("kind", ["bank", "fixed", "recordings", "blank", "opening"])
def test_a_reloaded_model_carries_on_exactly(curved, tmp_path, kind):
    u, y, path = curved.u, curved.y, tmp_path / "model"
    model = {
        "bank": lambda: copy.deepcopy(curved.model),
        "fixed": lambda: hp.identify(u, y / 3, na=2, nb=1, link="tanh", dt=0.5),
        "recordings": lambda: hp.identify([u[:300], u[300:]], [y[:300], y[300:] + 9], na=1, nb=1),
    }.get(kind, lambda: Model(1, 1, na=2, nb=2))()
    if kind != "blank":
        model.update(u[:205], -y[:205] / 3)
    model.save(path)
    loaded = hp.load(path)
    for each in (model, loaded):
        each.update(u[205:], -y[205:] / 3)
    assert repr(loaded) == repr(model)
    assert loaded.dt == model.dt
    assert_array_equal(
        *(each.simulate(u[:50], past=(u[:9], y[:9] / 3), level=90) for each in (model, loaded))
    )
    assert_array_equal(*(each.predict(u, y / 3) for each in (model, loaded)))


@pytest.mark.parametrize("own", [{"link": (np.arcsinh, np.sinh)}, {"features": lambda u, y: u[:, 1] ** 3}])
def test_own_functions_must_be_passed_again(curved, tmp_path, own):
    model = hp.identify(curved.u, curved.y, na=1, nb=1, **own)
    model.save(tmp_path / "model")
    with pytest.raises(hp.InputError, match=f"your own {next(iter(own))}"):
        hp.load(tmp_path / "model")
    assert_array_equal(
        hp.load(tmp_path / "model", **own).simulate(curved.u[:20]), model.simulate(curved.u[:20])
    )


def test_arrays_of_the_wrong_shape_or_reach_never_get_to_a_kernel(curved, tmp_path):
    path = tmp_path / "model"
    curved.model.save(path)
    with store.reading(path) as file:
        sections = {name: file.get(name) for name in ("signals", "member 0", "weights", "tracking")}
    spoiled = [
        (section, name, array[None]) for section, arrays in sections.items() for name, array in arrays.items()
    ]
    spoiled += [
        ("member 0", name, sections["member 0"][name] + shift)
        for name in ("taps", "columns")
        for shift in (-9, 9)
    ]
    spoiled.append(("member 0", "noise", -sections["member 0"]["noise"]))
    for section, name, array in spoiled:
        with store.writing(path, "model") as file:
            for each, arrays in sections.items():
                file.put(each, arrays | ({name: array} if each == section else {}))
        with pytest.raises(hp.InputError, match="damaged"):
            hp.load(path)
