"""The docs are true. A `text` block right under an example is what the example prints.

To fill in or renew those blocks: CHIBIN_REWRITE_DOCS=1 pytest tests/promises/test_docs.py
"""

import contextlib
import doctest
import importlib
import io
import os
import pkgutil
import re
import shlex
from pathlib import Path

import polars as pl
import pytest

import polars_chibin as cb
from polars_chibin.cli.main import main
from tests.helpers import quiet

ROOT = Path(__file__).parents[2]
PAGES = {
    page.name: page
    for page in [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
}
TEXTS = {name: page.read_text(encoding="utf-8") for name, page in PAGES.items()}
EXAMPLE = re.compile(
    r"(?P<example>```(?P<language>python|sh)\n(?P<code>.*?)```\n)(?P<output>\n*```text\n.*?```\n)?",
    re.DOTALL,
)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(language, code, names):
    """Run an example, and give what it prints. Of a shell's lines, only `chibin` is run."""
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        if language == "python":
            exec(compile(code, "<example>", "exec"), names)
        for command in re.findall(r"\bchibin (.*)", code) if language == "sh" else ():
            assert main(shlex.split(command, comments=True)) == 0
    return "".join(f"{line.rstrip()}\n" for line in printed.getvalue().splitlines())


def with_real_outputs(text):
    """Run a page's examples in order, and put what each prints in the output block under it."""
    names = {"__name__": "__main__"}

    def example(found):
        printed = run(found["language"], found["code"], names)
        return f"{found['example']}\n```text\n{printed}```\n" if found["output"] else found[0]

    with pl.Config(restore_defaults=True):
        return EXAMPLE.sub(example, text)


@pytest.mark.parametrize("page", [name for name, text in TEXTS.items() if "```python" in text])
def test_examples_print_what_is_shown(page):
    real = with_real_outputs(TEXTS[page])
    if os.environ.get("CHIBIN_REWRITE_DOCS"):
        PAGES[page].write_text(real, encoding="utf-8")
    assert PAGES[page].read_text(encoding="utf-8") == real, "CHIBIN_REWRITE_DOCS=1 rewrites them"


def test_a_stale_output_is_found():
    page = "```python\nx = 2\n```\n\nThen:\n\n```python\nprint(x + 2)\n```\n\n```text\n{}\n```\n"
    assert with_real_outputs(page.format(5)) == page.format(4)


@quiet
def test_docstring_examples_run():
    found = pkgutil.walk_packages(cb.__path__, "polars_chibin.")
    modules = [importlib.import_module(each.name) for each in found if "__main__" not in each.name]
    results = [doctest.testmod(module, extraglobs={"pl": pl, "cb": cb}) for module in modules]
    assert sum(result.attempted for result in results) > 40
    assert not any(result.failed for result in results)


def test_the_reference_lists_every_public_name():
    classes = (cb.Binning, cb.FeatureBins, cb.Scorecard, cb.ExprNamespace, cb.LazyFrameNamespace)
    names = {*cb.__all__, *(name for kind in classes for name in dir(kind) if name[0] != "_")}
    assert names <= set(
        re.findall(
            r"\w+", " ".join(re.findall("`[^`]+`", TEXTS["reference.md"].replace("```", "`")))
        )
    )


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page):
    for target, heading in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", TEXTS[page]):
        assert (PAGES[page].parent / target).exists()
        if heading:
            titles = re.findall(r"^#+ (.*)", TEXTS[Path(target).name or page].lower(), re.MULTILINE)
            assert heading in [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
