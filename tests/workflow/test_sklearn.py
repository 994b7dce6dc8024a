import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import polars_chibin as cb
from polars_chibin.sklearn import ScorecardClassifier, WOEEncoder
from tests.helpers import quiet, rows_of

# These checks label their classes 1 and 2, where the bad one has to be named.
LABELLED_1_AND_2 = {
    "check_estimators_dtypes",
    "check_fit2d_1feature",
    "check_sample_weights_not_an_array",
    "check_sample_weights_not_overwritten",
    "check_sample_weights_pandas_series",
    "check_sample_weights_shape",
}


@quiet
@parametrize_with_checks([WOEEncoder()])
def test_estimator_checks(estimator, check):
    named = check.func.__name__ in LABELLED_1_AND_2
    check(WOEEncoder(event=2) if named else estimator)


@pytest.mark.parametrize(
    "convert", [lambda f: f, pl.DataFrame.to_pandas, pl.DataFrame.to_numpy, pl.DataFrame.rows]
)
def test_every_kind_of_input_gives_the_librarys_woe(loans, later, convert):
    names, weights = ["age", "income", "housing"], np.arange(loans.height) % 3
    bins = loans.with_columns(w=weights).chibin.fit(names, target="bad", weight=cb.Repeats("w"))
    encoder = WOEEncoder().fit(convert(loans[names]), loans["bad"].to_list(), sample_weight=weights)
    encoder = pickle.loads(pickle.dumps(encoder))
    for rows in (later[names], later[names].filter(pl.col("housing").is_null()).head(1)):
        np.testing.assert_array_equal(encoder.transform(convert(rows)), rows.select(bins.woe()))


def test_set_output_and_names(loans):
    x = loans["age", "region"].to_pandas().set_axis(range(5, loans.height + 5))
    encoder = clone(WOEEncoder(cb.ChiMerge(max_bins=2)))
    out = encoder.set_output(transform="pandas").fit_transform(x, pd.Series(loans["bad"]))
    assert (list(out), out.index[0], out["age_woe"].nunique()) == (["age_woe", "region_woe"], 5, 2)
    assert encoder.set_output(transform="polars").transform(x).columns == list(out)
    with pytest.raises(ValueError, match="feature names"):
        encoder.transform(x[["region", "age"]])


def test_in_a_grid_search(loans):
    methods = [cb.ChiMerge(max_bins=2), cb.ChiMerge(max_bins=6)]
    pipeline = make_pipeline(WOEEncoder(special=[-1]), LogisticRegression())
    search = GridSearchCV(pipeline, {"woeencoder__method": methods}, scoring="roc_auc", cv=3)
    search.fit(loans.drop("bad"), loans["bad"])
    assert search.best_params_["woeencoder__method"] == methods[1]
    assert search.best_score_ > 0.7


def test_a_pandas_category_of_numbers_is_categories():
    frame = rows_of((10, 90, 10), (20, 50, 50), (30, 89, 11)).to_pandas().astype({"x": "category"})
    encoder = WOEEncoder().fit(frame[["x"]], frame["bad"])
    assert encoder.bins_["x"].groups == [[10, 30], [20]]
    assert len(np.unique(encoder.transform(frame[["x"]]))) == 2


def test_weights_that_are_shares_bin_as_equal_rows(loans):
    x, y = loans[["age"]], loans["bad"]
    shares = WOEEncoder().fit(x, y, sample_weight=np.full(len(y), 1 / len(y)))
    assert shares.bins_["age"].cuts == WOEEncoder().fit(x, y).bins_["age"].cuts


@pytest.mark.parametrize(
    ("x", "y", "options", "message"),
    [
        ([1, "a"], [0, 1], {}, "column 'x' has values of the types int, str; convert"),
        (["a", 1], [0, 1], {}, "column 'x' has values of the types int, str; convert"),
        ([1, 2], [0, 0], {}, "'y' has one class"),
        ([1, 2], [0, 1], {"special": {"income": [-1]}}, "named 'income'; there are 'x'$"),
    ],
)
def test_bad_input_names_the_column(x, y, options, message):
    with pytest.raises(cb.ChibinError, match=message):
        WOEEncoder(**options).fit(pd.DataFrame({"x": x}), y)


@quiet
@parametrize_with_checks([ScorecardClassifier()])
def test_classifier_checks(estimator, check):
    check(estimator)


def test_the_classifier_is_the_librarys_card(loans, later, bins):
    model = ScorecardClassifier(special={"income": [-1]}).fit(loans.drop("bad"), loans["bad"])
    card = bins.fit_scorecard(loans)
    assert model.card_.table().equals(card.table())
    expected = later.select(card.probability()).to_series()
    np.testing.assert_array_equal(model.predict_proba(later.drop("bad"))[:, 1], expected)


def test_the_bad_label_is_not_guessed_for_the_card(loans):
    x, y = loans["age", "region"], np.where(loans["bad"], "bad", "good")
    guessed, named = (ScorecardClassifier(event=e, decimals=4).fit(x, y) for e in (None, "bad"))
    np.testing.assert_allclose(guessed.predict_proba(x), named.predict_proba(x), atol=1e-5)
    assert named.predict_proba(x)[:, 0].mean() == pytest.approx(loans["bad"].mean(), rel=1e-4)
    with pytest.raises(cb.ChibinError, match="name the bad one"):
        _ = guessed.card_


@pytest.mark.parametrize("method", [None, cb.Optimal(prebins=20)])
def test_the_methods_options_can_be_searched(loans, method):
    x, y = loans["age", "utilization"], loans["bad"]
    pipeline = make_pipeline(WOEEncoder(method), LogisticRegression())
    for model, option in ((ScorecardClassifier(method), ""), (pipeline, "woeencoder__")):
        grid = {f"{option}method__max_bins": [2, 6]}
        search = GridSearchCV(model, grid, scoring="roc_auc", cv=2).fit(x, y)
        assert [*search.best_params_.values()] == [6]
    assert method is None or method.max_bins == 5
