import os
import pickle
import signal
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

import polars as pl
import pytest
from distributed import Client, LocalCluster

import polars_chibin as cb

# A second pass, a joint pass, levels and special values all go through the workers.
OPTIONS = {
    "target": "bad",
    "special": {"income": [-1]},
    "overrides": {"utilization": cb.EqualFrequency(), "age": cb.Chi2(), "region": cb.Chi2()},
}


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": None, "silence_logs": 60}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def partitions(tmp_path_factory):
    folder = tmp_path_factory.mktemp("partitions")
    for seed in range(6):
        cb.datasets.loans(30_000, seed=seed).write_parquet(folder / f"{seed}.parquet")
    return [pl.scan_parquet(path) for path in sorted(folder.iterdir())]


@pytest.fixture(scope="module")
def alone(partitions):
    return cb.fit(pl.concat(partitions), **OPTIONS)


def die_once(marker, test_process, batch):
    """Kill the cluster's worker that first reads these rows."""
    if os.getpid() != test_process and not marker.exists():
        marker.touch()
        os.kill(os.getpid(), signal.SIGKILL)
    return batch


def test_a_cluster_gives_the_bins_of_one_machine(client, partitions, alone):
    executor = client.get_executor()
    assert cb.fit(partitions, executor=executor, **OPTIONS) == alone
    spread = alone.stability(partitions, "bad", by="month", executor=executor)
    assert spread.equals(alone.stability(pl.concat(partitions), "bad", by="month"))


def test_a_cluster_gives_the_card_of_one_machine(client, partitions, alone):
    card = alone.fit_scorecard(pl.concat(partitions))
    spread = alone.fit_scorecard(partitions, executor=client.get_executor())
    assert spread.table()["points"].equals(card.table()["points"])
    assert spread.performance(partitions, executor=client.get_executor()).equals(
        card.performance(partitions)
    )


def test_equal_tasks_that_share_a_result_count_once_each(client, partitions):
    executor, thrice = client.get_executor(), [partitions[0]] * 3
    expected = cb.fit(thrice, **OPTIONS)
    with ThreadPoolExecutor(3) as pool:
        fits = pool.map(lambda _: cb.fit(thrice, executor=executor, **OPTIONS), range(3))
        assert list(fits) == [expected] * 3


def test_merging_leaves_a_workers_result_as_it_is(partitions, alone):
    results = []

    class Keeping(ThreadPoolExecutor):
        def submit(self, job, *arguments):
            future = Future()
            future.set_result(result := job(*arguments))
            results.append((result, pickle.dumps(result)))
            return future

    cb.fit(partitions, executor=Keeping(), **OPTIONS)
    alone.screen(partitions, executor=Keeping())
    assert all(pickle.dumps(result) == before for result, before in results)


def test_a_worker_that_is_killed_midway_changes_nothing(client, partitions, alone, tmp_path):
    fatal = partitions[3].map_batches(partial(die_once, tmp_path / "killed", os.getpid()))
    frames = [*partitions[:3], fatal, *partitions[4:]]
    assert cb.fit(frames, executor=client.get_executor(), **OPTIONS) == alone
    assert (tmp_path / "killed").exists()


@pytest.mark.parametrize("place", [0, 4])
@pytest.mark.parametrize("content", [None, b"PAR1 is how it starts"])
def test_an_unreadable_partition_is_named(client, partitions, tmp_path, content, place):
    if content:
        (tmp_path / "broken.parquet").write_bytes(content)
    frames = [
        *partitions[:place],
        pl.scan_parquet(tmp_path / "broken.parquet"),
        *partitions[place:],
    ]
    for executor in (client.get_executor(), None):
        with pytest.raises(cb.ChibinError, match=f"partition {place} .*parquet"):
            cb.fit(frames, target="bad", executor=executor)


def test_partitions_of_other_types_are_refused(partitions):
    frames = [partitions[0], partitions[1].with_columns(pl.col("age") / 2)]
    with pytest.raises(cb.ChibinError, match=r"partition 1.*'age' has type Float64"):
        cb.fit(frames, target="bad")


def test_a_partition_may_be_empty_or_lack_a_class(loans, bins):
    frames = [loans.clear(), loans.filter(bad=1), loans.filter(bad=0)]
    assert cb.fit(frames, target="bad", special={"income": [-1]}) == bins


def test_only_counts_travel():
    sizes = []

    class Measuring(ThreadPoolExecutor):
        def submit(self, job, *arguments):
            future = Future()
            future.set_result(result := job(*arguments))
            sizes.append(len(pickle.dumps(result)))
            return future

    rows = cb.datasets.loans(1_000_000)
    cb.fit([rows.lazy()], target="bad", executor=Measuring())
    assert 0 < sum(sizes) < rows.estimated_size() / 100
