"""The widget: it holds the edits so far, and answers each of the page's actions with a state."""

from __future__ import annotations

import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import anywidget
import polars as pl
import traitlets

from polars_chibin.bins import edits
from polars_chibin.bins.feature import Feature
from polars_chibin.bins.rule import Grid
from polars_chibin.bins.succession import same_rows
from polars_chibin.errors import ChibinError, ChibinWarning, first_line
from polars_chibin.fitting.options import source_of
from polars_chibin.scan.frames import Rows
from polars_chibin.views.editor import page
from polars_chibin.views.editor.calls import Call, call_of
from polars_chibin.views.editor.prebins import Prebins

if TYPE_CHECKING:
    from polars_chibin.api.binning import Binning

_OTHER_ROWS = (
    "these are not the rows that this feature was fitted on, so a split, move or refit gives all "
    "of its bins new counts"
)
_REFUSALS = (ValueError, TypeError, OSError, pl.exceptions.PolarsError)


def _read(*names: str) -> str:
    return "\n".join((Path(__file__).parent / name).read_text(encoding="utf-8") for name in names)


class Editor(anywidget.AnyWidget):
    """A notebook page on which to edit bins, made by `Binning.editor`."""

    # A widget has one script, so the files are joined.
    _esm = _read("elements.js", "chart.js", "panels.js", "editor.js")
    _css = _read("editor.css")

    action: traitlets.Dict[str, Any] = traitlets.Dict().tag(sync=True)
    state: traitlets.Dict[str, Any] = traitlets.Dict().tag(sync=True)

    def __init__(self, bins: Binning, frame: Rows, options: Mapping[str, Any]) -> None:
        if not bins:
            raise ChibinError("there are no features to edit")
        others = {key: value for key, value in options.items() if key != "target"}
        source = source_of(frame, options.get("target"), others)
        self._frame, self._options = frame, options
        self._prebins = Prebins(source, options.get("event"))
        self._versions: list[Binning] = [bins]  # before each call, and after the last
        self._calls: list[Call] = []
        self._undone: list[Call] = []
        self._chosen: str = page.listed(bins._features)[0]["name"]
        self._fine()  # rows that cannot be counted are an error here, and not on the page
        super().__init__(state=self._state(0, None, []))

    @property
    def bins(self) -> Binning:
        """The bins as they are now."""
        return self._versions[-1]

    @property
    def code(self) -> str:
        """Python that repeats the edits, given the first `bins` and the `frame`.

        Options such as a target that is an expression are written as `**options`.
        """
        return "".join(call.written(self._options) + "\n" for call in self._calls)

    @property
    def _feature(self) -> Feature:
        return self.bins._features[self._chosen]

    @traitlets.observe("action")
    def _answer(self, change: Any) -> None:
        action, turn, refusal = change["new"], self.state["turn"], None
        if action.get("turn") != turn:  # it speaks of bins that have changed since
            return
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ChibinWarning)
            try:
                self._act(action)
            except _REFUSALS as error:
                refusal = first_line(error)
            except BaseException as error:  # the page waits for an answer
                self.state = self._state(turn + 1, f"stopped: {first_line(error)}", [])
                raise
        said = [] if refusal else [*dict.fromkeys(str(each.message) for each in caught)]
        self.state = self._state(turn + 1, refusal, said)

    def _act(self, action: Mapping[str, Any]) -> None:
        match action:
            case {"do": "show", "feature": name}:
                self._chosen = self.bins._feature(name).name
            case {"do": "undo"} if self._calls:
                self._undone.append(self._calls.pop())
                self._versions.pop()
                self._chosen = self._undone[-1].feature
            case {"do": "redo"} if self._undone:
                self._run(self._undone[-1])
                self._undone.pop()
            case {"do": "reason", "text": text} if self._calls:
                call, reason = self._calls[-1], text.strip()
                feature = edits.with_reason(self.bins._features[call.feature], reason or None)
                self._versions[-1] = self.bins._with(feature)
                self._calls[-1] = call.with_reason(reason)
            case {"do": "undo" | "redo" | "reason"}:
                pass
            case _:
                self._run(call_of(self._feature, action))
                self._undone.clear()

    def _run(self, call: Call) -> None:
        self._versions.append(call.run(self.bins, self._frame, self._options))
        self._calls.append(call)
        self._chosen = call.feature

    def _fine(self) -> Feature | None:
        rule = self._feature.rule
        return None if isinstance(rule, Grid) else self._prebins.of(self._feature, rule)

    def _state(self, turn: int, refusal: str | None, said: list[str]) -> dict[str, Any]:
        try:
            fine = self._fine()
        except _REFUSALS as error:
            fine, refusal = None, refusal or first_line(error)
        if fine and not same_rows(self._feature, fine):
            said = [*said, _OTHER_ROWS]
        last = None
        if self._calls:
            edit = self.bins._features[name := self._calls[-1].feature].edits[-1]
            last = {"feature": name, **edit._asdict()}
        return {
            "turn": turn,
            "features": page.listed(self.bins._features),
            "feature": page.shown(self._feature, fine),
            "last": last,
            "canRedo": bool(self._undone),
            "refusal": refusal,
            "warnings": said,
            "code": self.code,
        }
