"""The editor in a marimo notebook, driven in Chromium with the mouse and the keyboard."""

import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect, sync_playwright

import polars_chibin as cb

MARKUP = '<img src=x onerror="window.broken=1">'
NOTEBOOK = f"""
import marimo

app = marimo.App(width="full")


@app.cell
def _():
    import marimo as mo
    import polars as pl
    import polars_chibin as cb

    frame = cb.datasets.loans(20_000)
    frame = frame.with_columns(pl.col("housing").replace("own", {MARKUP!r}).alias({MARKUP!r}))
    methods = {{
        "age": cb.Fixed(cuts=[30, 50]),
        "region": cb.Fixed(groups=[["north", "west"], ["east", "centre"], ["south", "islands"]]),
    }}
    bins = frame.chibin.fit([*methods, {MARKUP!r}], target="bad", overrides=methods)
    editor = mo.ui.anywidget(bins.cross(frame, "age", "region").editor(frame))
    editor
    return editor, mo


@app.cell
def _(editor, mo):
    editor.bins.save("edited.json")
    mo.md(f"saved turn {{editor.state['turn']}}.")
"""


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture(scope="module")
def server(browser, tmp_path_factory):
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "notebook.py").write_text(NOTEBOOK, encoding="utf-8")
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        host, port = free.getsockname()
    command = ["run", "notebook.py", "--headless", "--host", host, "--port", str(port)]
    homes = dict.fromkeys(("XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"), str(folder))
    with subprocess.Popen(
        [sys.executable, "-m", "marimo", *command],
        cwd=folder,
        env=os.environ | homes | {"MARIMO_SKIP_UPDATE_CHECK": "1"},
    ) as process:
        try:
            while True:
                assert process.poll() is None
                with socket.socket() as probe:
                    if not probe.connect_ex((host, port)):
                        break
                time.sleep(0.1)
            yield f"http://{host}:{port}/", folder
        finally:
            process.terminate()


class Notebook:
    def __init__(self, page, folder):
        self.page, self.folder, self.turn = page, folder, 0
        self.root = page.locator(".chibin-editor")

    def answered(self):
        """Wait for one more answer, and give the bins that the notebook's next cell then has."""
        self.turn += 1
        expect(self.root).to_have_attribute("data-turn", str(self.turn))
        expect(self.page.get_by_text(f"saved turn {self.turn}.")).to_be_visible()
        return cb.load(self.folder / "edited.json")

    def show(self, name):
        self.root.get_by_role("listbox").get_by_title(name, exact=True).click()
        return self.answered()

    def labelled(self, label):
        return self.root.get_by_label(label, exact=True)

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)

    def tab_to(self, target):
        for _ in range(80):
            self.press("Tab")
            if target.evaluate("node => node.matches(':focus')"):
                return
        pytest.fail("the keyboard cannot reach it")

    def enter(self, label, text):
        self.tab_to(self.labelled(label))
        self.press("ControlOrMeta+a", "Delete")
        self.page.keyboard.type(text + "\n")
        return self.answered()

    def drag(self, source, x):
        start, y = middle(source)
        self.page.mouse.move(start, y)
        self.page.mouse.down()
        self.page.mouse.move(x, y, steps=3)
        self.page.mouse.up()
        return self.answered()


def middle(target):
    box = target.bounding_box()
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.fixture
def notebook(browser, server):
    address, folder = server
    page, errors = browser.new_page(viewport={"width": 1300, "height": 1000}), []
    page.on("pageerror", errors.append)
    page.route(lambda url: not url.startswith(address), lambda route: route.abort())
    expect.set_options(timeout=60_000)
    page.goto(address)
    expect(page.get_by_text("saved turn 0.")).to_be_visible()
    expect(page.locator(".chibin-editor")).to_be_visible()
    yield Notebook(page, folder)
    page.close()
    assert not errors


def test_intervals_with_the_mouse(notebook):
    page, root = notebook.page, notebook.root
    notebook.show("age")
    tick = root.locator(".chibin-axis text").filter(has_text="4").filter(has_not_text="%").nth(1)
    age, x = int(tick.text_content()), middle(tick)[0]
    assert 30 < age < 50
    assert notebook.drag(notebook.labelled("Cut after bin 0"), x)["age"].cuts == [age, 50]
    root.get_by_role("button", name="Undo").click()
    assert notebook.answered()["age"].cuts == [30, 50]
    page.mouse.click(x, middle(root.locator(".chibin-splitter"))[1])
    assert notebook.answered()["age"].cuts == [30, age, 50]

    for index in (0, 2):
        root.locator(".chibin-strip").nth(index).click()
    root.get_by_role("button", name="Merge selected").click()
    assert notebook.answered()["age"].cuts == [30, age, 50]
    expect(root.get_by_role("alert")).to_contain_text("only neighbouring intervals")
    notebook.labelled("Select bin 1").check()
    root.get_by_role("button", name="Merge selected").click()
    assert notebook.answered()["age"].cuts == [50]
    expect(root.get_by_role("alert")).to_be_empty()
    expect(root.locator("tbody label span")).to_have_text(["(-inf, 50]", "(50, inf)", "missing"])


def test_levels_and_cells_with_the_mouse(notebook):
    root = notebook.root
    notebook.show("region")
    west, south = (root.locator(f"[data-level={level}]") for level in ("west", "south"))
    moved = notebook.drag(west, middle(south)[0])["region"]
    assert moved.groups == [["north"], ["east", "centre"], ["south", "islands", "west"]]
    south.click()
    assert notebook.answered()["region"].groups[2:] == [["islands", "west"], ["south"]]

    before = notebook.show("age*region")["age*region"].table().height
    for index in (0, 1):
        root.locator(f"td[data-bin='{index}']").first.click()
    notebook.press("m")
    assert notebook.answered()["age*region"].table().height == before - 1


def test_everything_with_the_keyboard(notebook):
    root = notebook.root
    notebook.enter("Search features", "REGION")
    expect(root.get_by_role("listbox").get_by_role("option")).to_have_count(2)
    notebook.press("ArrowDown")
    notebook.answered()
    notebook.tab_to(notebook.labelled("Level"))
    notebook.page.keyboard.type("south")
    notebook.tab_to(root.get_by_role("button", name="Move to"))
    notebook.press("Enter")
    assert notebook.answered()["region"].groups[0] == ["north", "west", "south"]

    notebook.enter("Search features", "age")
    notebook.press("ArrowDown")
    notebook.answered()
    notebook.tab_to(notebook.labelled("Cut after bin 0"))
    notebook.press("ArrowRight", "ArrowRight", "Enter")
    assert notebook.answered()["age"].cuts == [32, 50]
    notebook.press("Delete")  # the cut still has the focus
    assert notebook.answered()["age"].cuts == [50]
    notebook.press("ControlOrMeta+z")
    assert notebook.answered()["age"].cuts == [32, 50]
    notebook.press("ControlOrMeta+Shift+z")
    assert notebook.answered()["age"].cuts == [50]

    assert notebook.enter("Upper cut of bin 0", "55")["age"].cuts == [55]
    assert notebook.enter("New cut", "25")["age"].cuts == [25, 55]
    assert notebook.enter("WOE of bin 2", "0.5")["age"].table()["woe"][2] == 0.5
    edits = notebook.enter("Reason for the last edit", "made by me").select("age").edits()
    assert edits.select("action", "reason").row(-1) == ("override", "made by me")
    for index in (0, 1):
        notebook.tab_to(notebook.labelled(f"Select bin {index}"))
        notebook.press("Space")
    notebook.press("m")
    assert notebook.answered()["age"].cuts == [55]

    for label in ("Method", "Trend"):
        notebook.tab_to(notebook.labelled(label))
        notebook.page.keyboard.type({"Method": "Opt", "Trend": "desc"}[label])
    method = notebook.enter("Most bins", "4")["age"].method
    assert method.startswith("Optimal(max_bins=4,")
    assert "trend='descending'" in method
    expect(root.get_by_role("alert")).to_contain_text("dropped overrides")


def test_names_levels_and_reasons_stay_text(notebook):
    notebook.show(MARKUP)
    notebook.enter("WOE of bin 0", "1")
    notebook.enter("Reason for the last edit", MARKUP)
    expect(notebook.root.get_by_role("heading")).to_have_text(MARKUP)
    expect(notebook.root.locator("tbody")).to_contain_text("<img src=x")
    expect(notebook.root.locator("li")).to_contain_text(f"— {MARKUP}")
    assert notebook.root.locator("img").count() == 0
    assert notebook.page.evaluate("window.broken") is None
