import copy
import math
import pickle

import numpy as np
import pytest
from river import checks, datasets, dummy, linear_model, optim, preprocessing, stats

import hedgeprobe as hp
from hedgeprobe.integrations.river import CombinedRegressor


def members():
    learners = [
        linear_model.LinearRegression(rule(), intercept_lr=0.1) for rule in (optim.SGD, optim.AdaGrad)
    ]
    return [
        *(preprocessing.StandardScaler() | one for one in learners),
        dummy.StatisticRegressor(stats.EWMean()),
    ]


def predictions(model, samples):
    issued = []
    for x, y in samples:
        issued.append(model.predict_one(x))
        model.learn_one(x, y)
    return issued


@pytest.fixture(scope="module")
def samples():
    return list(datasets.TrumpApproval().take(200))


def test_rivers_own_checks_pass_with_none_skipped():
    model = CombinedRegressor(**next(CombinedRegressor._unit_test_params()))
    assert not model._unit_test_skips()
    checks.check_estimator(model)


@pytest.mark.parametrize("loss", ["square", "absolute"])
def test_it_is_combine_on_what_each_model_predicts_before_it_learns(samples, loss):
    alone = np.array([predictions(model, samples) for model in members()], float).T
    expected = hp.combine(alone, [y for _, y in samples], loss=loss).forecast
    np.testing.assert_array_equal(predictions(CombinedRegressor(members(), loss=loss), samples), expected)


def test_the_weights_go_to_the_best_model(samples):
    model = CombinedRegressor(members())
    predictions(model, samples)
    assert np.argmax(model.weights) == 2


def test_copies_carry_on_alike_and_apart(samples):
    model = CombinedRegressor(members())
    predictions(model, samples[:50])
    copies = pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    expected = predictions(model, samples[50:])
    assert all(predictions(twin, samples[50:]) == expected for twin in copies)
    assert predictions(model.clone(), samples)[50:] == expected


@pytest.mark.parametrize("y", [None, math.nan, math.inf])
def test_a_missing_outcome_teaches_nothing(samples, y):
    spoiled = predictions(CombinedRegressor(members()), [(samples[0][0], y), *samples])
    assert spoiled[1:] == predictions(CombinedRegressor(members()), samples)


def test_a_model_listed_twice_is_refused():
    with pytest.raises(hp.InputError, match="twice"):
        CombinedRegressor([linear_model.LinearRegression()] * 2)


def test_memory_usage_counts_the_models_and_the_combiner_alone():
    model = CombinedRegressor(members())
    predictions(model, datasets.TrumpApproval().take(20))
    assert 0 < model._raw_memory_usage - sum(member._raw_memory_usage for member in model) < 10_000
