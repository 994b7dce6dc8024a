// The page. It sends one action at a time, and draws the state that Python answers with.

// These mean the same whatever the bins are, so they can wait for the answer to another action.
const CAN_WAIT = new Set(["show", "undo", "redo", "reason"]);

function render({ model, el }) {
  let state = model.get("state");
  let asked = null; // the action that Python has yet to answer
  let drawn = null;
  let preferredLine = null;
  let wanted = null; // the feature that the arrow keys have reached
  const waiting = [];
  const selected = new Set();

  const view = {
    get line() {
      const lines = linesOf(state.feature);
      return lines.includes(preferredLine) ? preferredLine : lines[0];
    },
    setLine(line) {
      preferredLine = line;
      draw();
    },
    send(action) {
      if (asked) {
        if (action.do === "show" && waiting.at(-1)?.do === "show") waiting.pop();
        if (CAN_WAIT.has(action.do) || (asked.do === "reason" && !waiting.length))
          waiting.push(action);
        return;
      }
      asked = action;
      root.setAttribute("aria-busy", true);
      model.set("action", { ...action, turn: state.turn });
      model.save_changes();
    },
    toggle(index) {
      if (!selected.delete(index)) selected.add(index);
      markSelection();
    },
    merge: () =>
      selected.size > 1 && view.send({ do: "merge", indices: [...selected].sort((a, b) => a - b) }),
  };

  function step(event) {
    const by = { ArrowDown: 1, ArrowUp: -1, Enter: 0 }[event.key];
    if (by == null) return;
    event.preventDefault();
    const names = matching(state, search.value).map(({ name }) => name);
    const place = names.indexOf(wanted ?? state.feature.name);
    const name = names[place < 0 ? 0 : place + by];
    if (name != null) view.send({ do: "show", feature: (wanted = name) });
  }

  function shortcut(event) {
    event.stopPropagation(); // the notebook's own keys would delete the cell
    const key = event.key.toLowerCase();
    const { target } = event;
    const typing = target.matches("input:not([type=checkbox]), select");
    if ((event.ctrlKey || event.metaKey) && ["z", "y"].includes(key)) {
      if (typing && target.value !== (target.defaultValue ?? target.value)) return;
      event.preventDefault();
      view.send({ do: key === "y" || event.shiftKey ? "redo" : "undo" });
    } else if (key === "m" && !typing && !event.ctrlKey && !event.metaKey) {
      view.merge();
    }
  }

  const search = html("input", {
    type: "search",
    placeholder: "Search features",
    "aria-label": "Search features",
    onkeydown: step,
    oninput: list,
  });
  const features = html("div", {
    class: "chibin-features",
    role: "listbox",
    tabindex: 0,
    "aria-label": "Features",
    onkeydown: step,
  });
  const [top, figure, last, table, tools, notes, record] = Array.from({ length: 7 }, () =>
    html("div"),
  );
  const messages = html("div", { role: "alert" });
  const code = html("pre", { tabindex: 0 });
  const folded = (title, content) => html("details", {}, html("summary", {}, title), content);
  const main = html(
    "div",
    { class: "chibin-main" },
    top,
    figure,
    messages,
    last,
    table,
    tools,
    notes,
    folded("Record of this feature", record),
    folded("Python", code),
  );
  const root = html(
    "div",
    {
      class: "chibin-editor",
      tabindex: -1,
      "data-lm-suppress-shortcuts": "true",
      onkeydown: shortcut,
    },
    html("div", { class: "chibin-side" }, search, features),
    main,
  );

  function list() {
    refill(features, drawList(state, search.value, view));
    const chosen = features.querySelector("[aria-selected=true]");
    if (!chosen) return;
    const { offsetTop, offsetHeight } = chosen;
    features.scrollTop = Math.min(
      offsetTop,
      Math.max(features.scrollTop, offsetTop + offsetHeight - features.clientHeight),
    );
  }

  function markSelection() {
    for (const node of main.querySelectorAll("[data-bin]")) {
      const chosen = selected.has(Number(node.dataset.bin));
      node.classList.toggle("chibin-selected", chosen);
      for (const box of node.querySelectorAll("[type=checkbox]")) box.checked = chosen;
    }
    main.querySelector(".chibin-merge").setAttribute("aria-disabled", selected.size < 2);
  }

  // Drawing replaces elements, so the focus passes to the new one with the same key.
  function keepingFocus(change) {
    const focused = root.getRootNode().activeElement;
    const inside = root.contains(focused);
    change();
    markSelection();
    if (!inside || focused.isConnected) return;
    const same = [...main.querySelectorAll("[data-key]")].find(
      (node) => node.dataset.key === focused.dataset.key,
    );
    (same ?? main.querySelector("[type=checkbox]")).focus({ preventScroll: true });
  }

  function chart() {
    const { feature } = state;
    refill(
      figure,
      feature.shape === "grid"
        ? drawGrid(feature, view)
        : drawChart(feature, view, Math.max(figure.clientWidth, 320)),
    );
  }

  // What is unchanged stays, so that a drag or a half-filled form outlasts an answer.
  function draw() {
    const { feature, refusal, warnings } = state;
    const before = drawn;
    drawn = JSON.stringify([{ ...feature, edits: null }, view.line]);
    keepingFocus(() => {
      refill(top, drawHeader(state, view), drawLegend(feature, view));
      if (drawn !== before || refusal) {
        chart();
        refill(table, drawTable(feature, view));
      }
      if (drawn !== before) refill(tools, drawTools(feature, view));
      refill(
        messages,
        refusal && html("p", { class: "chibin-refusal" }, refusal),
        warnings.map((text) => html("p", { class: "chibin-warning" }, text)),
      );
      refill(last, drawLast(state, view));
      refill(
        notes,
        feature.notes.map((note) => html("p", { class: "chibin-note" }, note)),
      );
      refill(record, drawRecord(feature));
      refill(code, state.code || "# no edits yet");
      list();
    });
    root.dataset.turn = state.turn;
  }

  function answered() {
    const labels = ({ feature }) =>
      JSON.stringify([feature.name, feature.bins.map(({ label }) => label)]);
    const before = state;
    state = model.get("state");
    if (state.turn === before.turn) return;
    if (labels(state) !== labels(before)) selected.clear();
    draw();
    asked = null;
    root.setAttribute("aria-busy", false);
    if (waiting.length) view.send(waiting.shift());
    else wanted = null;
  }

  let drawnWidth = 0;
  const resizes = new ResizeObserver(() => {
    if (figure.clientWidth !== drawnWidth) requestAnimationFrame(() => keepingFocus(chart));
    drawnWidth = figure.clientWidth;
  });
  el.append(root);
  draw();
  resizes.observe(figure);
  model.on("change:state", answered);
  return () => {
    resizes.disconnect();
    model.off("change:state", answered);
  };
}

export default { render };
