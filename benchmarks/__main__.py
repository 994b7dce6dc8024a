import argparse
import importlib
import os
import platform
import warnings
from importlib.metadata import version

SUITES = {
    "peers": "fit and apply, beside fastbinning, optbinning and toad",
    "quality": "IV and held-out AUC, beside optbinning (needs CHIBIN_TEST_DATA)",
    "accuracy": "held-out AUC of cards, beside optbinning, EBM and LightGBM (needs the same)",
    "cards": "scorecards and amounts, beside glum, toad, optbinning and scikit-learn",
    "files": "Parquet, CSV and the command line: time and memory (writes 6 GB of temporary files)",
    "wide": "every method and interface, on small and large inputs",
}

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "suite",
    nargs="?",
    default="peers",
    choices=SUITES,
    help="; ".join(f"{name}: {what}" for name, what in SUITES.items()),
)
suite = parser.parse_args().suite
warnings.simplefilter("ignore")
print(
    f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}, "
    f"polars {version('polars')}, numpy {version('numpy')}"
)
importlib.import_module(f"benchmarks.{suite}").main()
