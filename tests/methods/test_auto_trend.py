import numpy as np
import polars as pl
import pytest

import polars_chibin as cb

METHODS = [cb.ChiMerge(trend="auto"), cb.Optimal(trend="auto")]
TARGETS = ["bad", cb.Continuous("amount"), cb.Poisson("claims")]


def sample(shape, rows, seed):
    rng = np.random.default_rng(seed)
    eta = shape(x := rng.uniform(-2, 2, rows)) - 1.5
    return pl.DataFrame(
        {
            "x": x,
            "bad": rng.random(rows) < 1 / (1 + np.exp(-eta)),
            "amount": eta + rng.normal(size=rows),
            "claims": rng.poisson(np.exp(eta)),
        }
    )


def trend(frame, target, method):
    return frame.chibin.fit("x", target=target, method=method).summary()["trend"][0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("sign", "expected"), [(1, "valley"), (-1, "peak")])
def test_a_clear_turn_is_followed(method, target, sign, expected):
    assert trend(sample(lambda x: sign * 0.3 * x * x, 10_000, 0), target, method) == expected


@pytest.mark.parametrize("kind", [cb.ChiMerge, cb.Optimal])
@pytest.mark.parametrize("target", TARGETS)
def test_without_a_turn_it_is_the_monotone_fit(kind, target):
    frame = sample(lambda x: -0.5 * x, 5000, 1)
    auto, monotone = (
        frame.chibin.fit("x", target=target, method=kind(trend=each))["x"].cuts
        for each in ("auto", "monotonic")
    )
    assert auto == monotone != []


@pytest.mark.parametrize("target", TARGETS)
def test_monotone_features_seldom_turn(target):
    shapes = [lambda x: 0 * x, lambda x: 0.1 * x, lambda x: x, lambda x: np.maximum(x - 1, 0)]
    frames = [sample(shapes[seed % 4], 2000, seed) for seed in range(200)]
    assert sum(trend(frame, target, METHODS[0]) in ("peak", "valley") for frame in frames) < 4


@pytest.mark.parametrize("method", METHODS)
def test_it_finds_the_valley_of_age_in_bank_marketing(shared, method):
    frame = pl.read_parquet(shared / "data/bank_marketing.parquet")
    bins = frame.chibin.fit("age", target="y", event="yes", method=method)
    assert bins.summary()["trend"][0] == "valley"
