"""Files in every released format open, and damage to one ends in a result or a refusal."""

import json
import shutil
import warnings
from pathlib import Path

import numpy as np
import pytest

import hedgeprobe as hp
from hedgeprobe import store
from hedgeprobe.probing import OutputLimitError
from tests.saved.make import use

TRIALS = 100
NONSENSE = [None, -1, 0, 10**12, 1.5, "word", [], [[1]], {}, True]


@pytest.fixture(
    params=sorted(Path(__file__).parent.glob("version*/*.db")),
    ids=lambda path: f"{path.parent.name} {path.stem}",
)
def saved(request):
    return request.param


@pytest.fixture
def copy(saved, tmp_path):
    return Path(shutil.copy(saved, tmp_path))


def expected(saved):
    return pytest.approx(json.loads(saved.with_name("expected.json").read_text())[saved.name])


def test_a_released_file_gives_what_it_gave(saved, copy):
    assert use(copy) == expected(saved)


def test_flipped_bits_and_cuts_are_refused_or_harmless(saved, copy):
    whole, random, refused = saved.read_bytes(), np.random.default_rng(0), 0
    for position in random.choice(np.flatnonzero(np.frombuffer(whole, np.uint8)), 60):
        spoiled = bytearray(whole)
        spoiled[position] ^= 1 << random.integers(8)
        copy.write_bytes(spoiled if position % 4 else whole[:position])
        before = copy.read_bytes()
        try:
            assert use(copy) == expected(saved)
        except hp.InputError:
            refused += 1
            assert copy.read_bytes() == before
    assert refused > 30


def spoil_setting(settings, random):
    name = random.choice(list(settings))
    if isinstance(settings[name], dict) and random.random() < 0.8:
        spoil_setting(settings[name], random)
    elif random.random() < 0.2:
        del settings[name]
    else:
        settings[name] = NONSENSE[random.integers(len(NONSENSE))]


def spoil_array(file, random):
    section = random.choice(list(file._sections))
    keys, counts, arrays = file.read(section)
    name = random.choice(list(arrays))
    values, choice = arrays.pop(name), random.integers(5)
    if choice == 0:
        arrays[name] = values[..., :-1] if values.ndim > 1 else values[:, None]
    elif choice < 4:
        arrays[name] = np.full(values.shape, [-(10**9), 10**9, np.nan][choice - 1])
    file.clear(section)
    file.write(section, keys, arrays, counts.tolist())


def test_nonsense_under_valid_checksums_gives_a_result_or_a_refusal(saved, copy):
    random, refused = np.random.default_rng(0), 0
    with store.reading(saved) as file:
        kind = file.kind
    for trial in range(TRIALS):
        shutil.copy(saved, copy)
        with store.writing(copy, kind) as file:
            spoil_array(file, random) if trial % 2 else spoil_setting(file.settings, random)
        try:
            with warnings.catch_warnings(action="ignore"):
                use(copy)
        except (hp.InputError, OutputLimitError):
            refused += 1
    assert refused > TRIALS / 4
