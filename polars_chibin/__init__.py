"""Supervised binning and weight of evidence for polars. Importing it registers `.chibin`."""

from polars_chibin import datasets
from polars_chibin.api.binning import Binning
from polars_chibin.api.feature_bins import FeatureBins
from polars_chibin.api.functions import fit, fit_counts, fit_joint_scorecard, load
from polars_chibin.api.namespaces import DataFrameNamespace, ExprNamespace, LazyFrameNamespace
from polars_chibin.api.scorecard import Scorecard
from polars_chibin.errors import ChibinError, ChibinWarning
from polars_chibin.files.reader import scan_file
from polars_chibin.methods.base import Method
from polars_chibin.methods.chi2 import Chi2, ExtendedChi2, ModifiedChi2
from polars_chibin.methods.chimerge import ChiMerge
from polars_chibin.methods.fixed import Fixed
from polars_chibin.methods.mdlp import MDLP
from polars_chibin.methods.optimal import Optimal
from polars_chibin.methods.topdown import CACC, CAIM, Ameva
from polars_chibin.methods.unsupervised import EqualFrequency, EqualWidth
from polars_chibin.notes import Note
from polars_chibin.scan.by_value import counts
from polars_chibin.scan.outcomes import Classes, Continuous, Poisson, Repeats
from polars_chibin.scorecard.training import NothingToSelectError

__all__ = [
    "CACC",
    "CAIM",
    "MDLP",
    "Ameva",
    "Binning",
    "Chi2",
    "ChiMerge",
    "ChibinError",
    "ChibinWarning",
    "Classes",
    "Continuous",
    "DataFrameNamespace",
    "EqualFrequency",
    "EqualWidth",
    "ExprNamespace",
    "ExtendedChi2",
    "FeatureBins",
    "Fixed",
    "LazyFrameNamespace",
    "Method",
    "ModifiedChi2",
    "Note",
    "NothingToSelectError",
    "Optimal",
    "Poisson",
    "Repeats",
    "Scorecard",
    "counts",
    "datasets",
    "fit",
    "fit_counts",
    "fit_joint_scorecard",
    "load",
    "scan_file",
]
