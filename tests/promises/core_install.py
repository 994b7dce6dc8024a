"""Run by `.ci/run` in an environment that has the package and nothing else."""

import datetime as dt
import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor

import polars as pl

import polars_chibin as cb

if __name__ == "__main__":
    loans = cb.datasets.loans(5000).with_columns(
        pl.col("month").cast(pl.Datetime).dt.replace_time_zone("Asia/Tokyo")
    )
    by_hand = {"month": cb.Fixed(cuts=[dt.datetime(2024, 6, 1)])}
    bins = loans.chibin.fit(target="bad", special=[-1], overrides=by_hand)
    assert "+09:00" in bins["month"].table()["bin"][0]
    assert loans.select(pickle.loads(pickle.dumps(bins.woe()))).equals(loans.select(bins.woe()))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert bins.stability([loans], "bad", executor=pool).equals(bins.stability(loans, "bad"))
