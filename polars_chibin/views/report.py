"""One HTML page about a set of bins. Its charts are inline SVG, so it runs and fetches nothing."""

from collections.abc import Mapping
from html import escape
from pathlib import Path

import polars as pl

from polars_chibin.bins import tables
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.notes import all_notes
from polars_chibin.errors import require_extra
from polars_chibin.export.writing import FilePath, replacing
from polars_chibin.validation.samples import Evaluation
from polars_chibin.views import charts
from polars_chibin.views.display import html_table, printable

_STYLE = """
body { font: 14px/1.45 system-ui, sans-serif; color: #22303c; max-width: 1180px;
       margin: 2em auto; padding: 0 1em; }
section { border-top: 1px solid #ccd3d9; margin-top: 2em; break-inside: avoid; }
h2, li, td[style*="left"] { overflow-wrap: anywhere; }
td[style*="left"] { min-width: 6em; }
table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums; }
th, td { padding: 3px 10px; border-bottom: 1px solid #e3e7ea; vertical-align: top; }
th { background: #f3f5f7; }
svg { max-width: 100%; height: auto; display: block; }
li { color: #9a4a12; }
a { color: #1d5f94; }
"""


def write(path: FilePath, features: Mapping[str, Feature], sample: Evaluation | None) -> None:
    if Path(path).suffix.lower() not in (".html", ".htm", ""):
        raise ValueError(f"a report is an HTML page, so its name should end in .html, not {path}")
    svg = require_extra("vl_convert", "plot").vegalite_to_svg
    stability = None if sample is None else sample.stability()
    by_group = sample.table() if sample and sample.keys.width else None
    summary = tables.summary(features.values())
    links = {name: f"#feature-{place}" for place, name in enumerate(summary["feature"])}
    parts = ["<h1>Bins</h1>", html_table(summary, links)]
    if stability is not None:
        worst = stability.sort("psi", descending=True).unique(
            "feature", keep="first", maintain_order=True
        )
        parts += ["<h2>Stability: each feature's highest PSI</h2>", html_table(worst, links)]
    for name, link in links.items():
        feature, own = features[name], pl.col("feature") == name
        parts += [
            f'<section id="{link[1:]}"><h2>{escape(printable(name))}</h2>',
            svg(charts.feature_spec(feature)),
            html_table(tables.table([feature]).drop("feature")),
        ]
        if notes := all_notes(feature):
            parts += ["<ul>", *(f"<li>{escape(note)}</li>" for note in notes), "</ul>"]
        if stability is not None:
            parts.append("<h3>Stability</h3>")
            if by_group is not None:
                parts.append(svg(charts.drift_spec(by_group.filter(own))))
            parts.append(html_table(stability.filter(own).drop("feature")))
        parts.append("</section>")
    head = (
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width, initial-scale=1">'
        f"<title>Bins</title><style>{_STYLE}</style></head><body>"
    )
    with replacing(path) as draft:
        draft.write_text("\n".join([head, *parts, "</body></html>\n"]), encoding="utf-8")
