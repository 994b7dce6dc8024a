// The page. It sends one action at a time, and draws the state that Python answers with.

const LINES = { bad_rate: "Bad rate", woe: "WOE", mean: "Mean" };
const HINTS = {
  intervals: "Drag a cut to move it. Click between pre-bins to split.",
  levels: "Drag a level to another bin. Click it to give it its own.",
  ordinal: "Drag a level to another bin. Click it to split there.",
  grid: "Click cells to select their bins.",
};
// These mean the same whatever the bins are, so they can wait for the answer to another action.
const CAN_WAIT = new Set(["show", "undo", "redo", "reason"]);

function drawList(state, search, view) {
  const strongest = state.features[0].gain || 1;
  const item = ({ name, label, gain, shown, edited }) =>
    html(
      "div",
      { role: "option", "aria-selected": String(name === state.feature.name), title: label, onclick: () => view.send({ do: "show", feature: name }) },
      html("span", { class: "chibin-name" }, edited && html("span", { class: "chibin-edited", title: "Edited" }, "✎ "), label),
      html("i", { style: { width: `${Math.max(0, (100 * gain) / strongest)}%` } }),
      html("span", { class: "chibin-gain" }, shown),
    );
  const items = matching(state, search).map(item);
  return items.length ? items : html("p", { class: "chibin-hint" }, "No feature matches.");
}

function matching(state, search) {
  return state.features.filter(({ name }) => name.toLowerCase().includes(search.trim().toLowerCase()));
}

function drawHeader({ feature, last, canRedo }, view) {
  const figure = ([name, value]) => html("span", { class: "chibin-figure" }, `${name} `, html("b", {}, value));
  const title = html("span", { class: "chibin-title", role: "heading", "aria-level": 3 }, feature.label);
  const step = (text, possible, keys) =>
    button(text, () => view.send({ do: text.toLowerCase() }), { "aria-disabled": String(!possible), title: keys });
  return html(
    "div",
    { class: "chibin-header" },
    html("div", { class: "chibin-row" }, title, html("span", { class: "chibin-figures" }, feature.figures.map(figure))),
    html("span", { class: "chibin-end" }, step("Undo", Boolean(last), "Ctrl+Z"), step("Redo", canRedo, "Ctrl+Shift+Z")),
  );
}

function drawLegend(feature, view) {
  const pick = (line) => button(LINES[line], () => view.setLine(line), { "aria-pressed": String(line === view.line) });
  const key = (name, text) => html("span", { class: "chibin-hint" }, html("i", { class: `chibin-key-${name}` }), text);
  const keys = view.line && feature.shape !== "grid" && [
    key("bin", "bins"),
    key("dot", feature.shape === "intervals" ? "pre-bins" : "levels"),
    view.line !== "woe" && key("overall", `all ${formatted(view.line, feature.overall[view.line])}`),
  ];
  return html(
    "div",
    { class: "chibin-row" },
    html("span", { class: "chibin-switch" }, linesOf(feature).map(pick)),
    keys,
    html("span", { class: "chibin-hint chibin-end" }, HINTS[feature.shape]),
  );
}

function linesOf(feature) {
  return Object.keys(LINES).filter((line) => line in feature.overall);
}

function drawTable(feature, view) {
  const hasCuts = feature.shape === "intervals";
  const size = Math.max(...feature.bins.map(({ cut }) => cut?.length ?? 1));
  const cell = (bin, index) => (text, column) => {
    const { name, title } = feature.columns[column];
    if (name !== feature.score) return html("td", {}, text);
    const box = textBox(text, (score) => view.send({ do: "override", index, score }), {
      class: bin.overridden && "chibin-overridden", "data-key": `score ${index}`, "aria-label": `${title} of bin ${index}`,
      title: bin.overridden ? "Set by hand. Clear the box to undo that." : "Type a value to override it.",
    });
    return html("td", {}, box);
  };
  const row = (bin, index) => {
    const act = (text, name, title) =>
      button(text, () => view.send({ do: name, index }), { "data-key": `${name} ${index}`, "aria-label": `${text} bin ${index}`, title });
    const move = (to) => view.send({ do: "move", cut: bin.cut, to });
    const tick = { type: "checkbox", "data-key": `select ${index}`, "aria-label": `Select bin ${index}`, onchange: () => view.toggle(index) };
    return html(
      "tr",
      { "data-bin": index, class: !bin.count && "chibin-empty" },
      html("td", { class: "chibin-label" }, html("label", { title: bin.label }, html("input", tick), html("small", {}, String(index)), html("span", {}, bin.label))),
      hasCuts && html("td", {}, bin.cut != null && textBox(bin.cut, move, { size, "data-key": `cut ${index}`, "aria-label": `Upper cut of bin ${index}` })),
      bin.cells.map(cell(bin, index)),
      html(
        "td",
        { class: "chibin-actions" },
        bin.joined && act("Separate", "separate", "Give its special and missing values their own bins"),
        bin.kind === "regular" && feature.shape !== "grid" && act("Split", "split", "Split where that gains most"),
      ),
    );
  };
  const titles = [hasCuts && "Cut", ...feature.columns.map(({ title }) => title), ""].filter((title) => title !== false);
  const head = html("tr", {}, html("th", { class: "chibin-label" }, "Bin"), titles.map((title) => html("th", {}, title)));
  return html("div", { class: "chibin-scroll" }, html("table", { class: "chibin-table" }, html("thead", {}, head), html("tbody", {}, feature.bins.map(row))));
}

function onEnter(action) {
  return (event) => event.key === "Enter" && action();
}

function drawTools(feature, view) {
  const merge = button("Merge selected", view.merge, { class: "chibin-merge", title: "M" });
  if (feature.shape === "grid") return html("div", { class: "chibin-row" }, merge);
  const levels = feature.shape !== "intervals";
  const split = () => view.send({ do: "split", at: value.value });
  const name = levels ? "Level" : "New cut";
  const list = `chibin-${Math.random()}`;
  const value = html("input", { type: "text", size: 10, placeholder: name, "aria-label": name, "data-key": name, list, onkeydown: onEnter(() => levels || split()) });
  const groups = [html("span", { class: "chibin-group" }, value, button("Split", split, { "data-key": "split at" }))];
  if (levels) {
    const regular = feature.bins.filter(({ kind }) => kind === "regular");
    const to = choice(regular.map(({ label }, index) => [index, `${index}  ${shortened(label, 16)}`]), 0, { "aria-label": "To bin", "data-key": "to" });
    const known = feature.prebins.map(({ level }) => level != null && html("option", { value: level }));
    const move = () => view.send({ do: "move", level: value.value, to: Number(to.value) });
    groups[0].append("or", button("Move to", move), to, html("datalist", { id: list }, known));
  }
  return html("div", { class: "chibin-row" }, merge, groups, drawRefit(feature, view));
}

function drawRefit({ method, shape }, view) {
  const refit = () => view.send({ do: "refit", method: name.value, trend: trend.value || null, cap: cap.value });
  const labelled = (text) => ({ "aria-label": text, "data-key": text, title: text });
  const enable = () => {
    trend.disabled = !method.offered[name.value].trend || shape === "levels";
    cap.disabled = !method.offered[name.value].cap;
  };
  const name = choice(Object.keys(method.offered).map((each) => [each, each]), method.name, { ...labelled("Method"), onchange: enable });
  const trend = choice([...method.trends.map((each) => [each, each]), ["", "any trend"]], method.trend ?? "", labelled("Trend"));
  const cap = html("input", { type: "number", min: 1, value: method.cap, ...labelled("Most bins"), onkeydown: onEnter(refit) });
  enable();
  return html("span", { class: "chibin-group chibin-end" }, name, trend, cap, "bins", button("Refit", refit));
}

function drawLast({ last, feature }, view) {
  if (!last) return null;
  const reason = textBox(last.reason ?? "", (text) => view.send({ do: "reason", text }), {
    placeholder: "Why? Give a reason for the record", "aria-label": "Reason for the last edit", "data-key": "reason",
  });
  const about = last.feature === feature.name ? "Last edit" : `Last edit, of ${last.feature}`;
  return html("div", { class: "chibin-last" }, html("span", { title: last.detail }, html("b", {}, `${about}: `), last.detail), reason);
}

function drawRecord({ method, edits }) {
  const entry = ([detail, reason]) => html("li", {}, detail, reason != null && html("em", {}, ` — ${reason}`));
  return [method.description && html("p", {}, `Method: ${method.description}`), html("ol", {}, edits.map(entry))];
}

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
        if (CAN_WAIT.has(action.do) || (asked.do === "reason" && !waiting.length)) waiting.push(action);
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
    merge: () => selected.size > 1 && view.send({ do: "merge", indices: [...selected].sort((a, b) => a - b) }),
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

  const search = html("input", { type: "search", placeholder: "Search features", "aria-label": "Search features", onkeydown: step, oninput: list });
  const features = html("div", { class: "chibin-features", role: "listbox", tabindex: 0, "aria-label": "Features", onkeydown: step });
  const [top, figure, last, table, tools, notes, record] = Array.from({ length: 7 }, () => html("div"));
  const messages = html("div", { role: "alert" });
  const code = html("pre", { tabindex: 0 });
  const folded = (title, content) => html("details", {}, html("summary", {}, title), content);
  const main = html("div", { class: "chibin-main" }, top, figure, messages, last, table, tools, notes, folded("Record of this feature", record), folded("Python", code));
  const root = html(
    "div",
    { class: "chibin-editor", tabindex: -1, "data-lm-suppress-shortcuts": "true", onkeydown: shortcut },
    html("div", { class: "chibin-side" }, search, features),
    main,
  );

  function list() {
    refill(features, drawList(state, search.value, view));
    const chosen = features.querySelector("[aria-selected=true]");
    if (!chosen) return;
    const { offsetTop, offsetHeight } = chosen;
    features.scrollTop = Math.min(offsetTop, Math.max(features.scrollTop, offsetTop + offsetHeight - features.clientHeight));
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
    const same = [...main.querySelectorAll("[data-key]")].find((node) => node.dataset.key === focused.dataset.key);
    (same ?? main.querySelector("[type=checkbox]")).focus({ preventScroll: true });
  }

  function chart() {
    const { feature } = state;
    refill(figure, feature.shape === "grid" ? drawGrid(feature, view) : drawChart(feature, view, Math.max(figure.clientWidth, 320)));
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
      refill(messages, refusal && html("p", { class: "chibin-refusal" }, refusal), warnings.map((text) => html("p", { class: "chibin-warning" }, text)));
      refill(last, drawLast(state, view));
      refill(notes, feature.notes.map((note) => html("p", { class: "chibin-note" }, note)));
      refill(record, drawRecord(feature));
      refill(code, state.code || "# no edits yet");
      list();
    });
    root.dataset.turn = state.turn;
  }

  function answered() {
    const labels = ({ feature }) => JSON.stringify([feature.name, feature.bins.map(({ label }) => label)]);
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
