"""Synthetic data for examples, tests and benchmarks."""

import datetime as dt

import numpy as np
import polars as pl

_REGIONS = {"north": -0.25, "south": 0.3, "east": 0.05, "west": -0.1, "centre": 0.0, "islands": 0.6}
_HOUSING = {"mortgage": -0.2, "rent": 0.25, "own": -0.35, "family": 0.15}


def loans(rows: int = 100_000, *, seed: int = 0) -> pl.DataFrame:
    """Make synthetic loans. No real person or lender is behind them.

    Returns
    -------
    DataFrame
        `age`; `income`, skewed, null where undeclared and -1 where it could not be verified;
        `utilization`, which drifts upwards over the year; `late_payments`, mostly 0; `amount`;
        `region`; `housing`, with nulls; `month`, a date in 2024; and the target `bad`, 0 or 1.

    Examples
    --------
    >>> cb.datasets.loans(1000).shape
    (1000, 9)
    """
    rng = np.random.default_rng(seed)
    month = rng.integers(0, 12, rows)
    age = np.minimum(18 + rng.gamma(4, 6.5, rows), 90).astype(np.int64)
    wealth = 0.012 * (np.minimum(age, 55) - 42) + rng.normal(0, 0.55, rows)
    utilization = rng.beta(0.9 + 0.03 * month, 2.2) * 1.2
    late = rng.poisson(rng.gamma(0.25, 0.6 + 1.5 * utilization))
    amount = np.round(np.exp(9.1 + 0.5 * wealth + rng.normal(0, 0.6, rows)), -1)
    region = rng.choice(len(_REGIONS), rows, p=[0.24, 0.22, 0.2, 0.18, 0.13, 0.03])
    housing = rng.choice(len(_HOUSING), rows, p=[0.4, 0.35, 0.17, 0.08])
    chance = rng.random(rows)
    undeclared, unverified = chance < 0.08, chance > 0.97
    log_odds = (
        -3.35
        - 0.022 * (age - 44)
        - 0.7 * wealth
        + 1.7 * utilization
        + 0.5 * np.minimum(late, 4)
        + 0.2 * np.log(amount / 9000)
        + np.array(list(_REGIONS.values()))[region]
        + np.array(list(_HOUSING.values()))[housing]
        + 0.3 * undeclared
        + 0.8 * unverified
    )
    income = np.where(unverified, -1, np.round(42_000 * np.exp(wealth), 2))
    return pl.DataFrame(
        {
            "age": age,
            "income": pl.Series(np.where(undeclared, np.nan, income), nan_to_null=True),
            "utilization": utilization,
            "late_payments": late,
            "amount": amount,
            "region": pl.Series(list(_REGIONS)).gather(region),
            "housing": pl.Series([*_HOUSING, None]).gather(
                np.where(rng.random(rows) < 0.04, len(_HOUSING), housing)
            ),
            "month": pl.Series([dt.date(2024, m, 1) for m in range(1, 13)]).gather(month),
            "bad": (rng.random(rows) < 1 / (1 + np.exp(-log_odds))).astype(np.int8),
        }
    )
