// The parts around the chart: the list of features, the table and the forms.

const LINES = { bad_rate: "Bad rate", woe: "WOE", mean: "Mean" };
const HINTS = {
  intervals: "Drag a cut to move it. Click between pre-bins to split.",
  levels: "Drag a level to another bin. Click it to give it its own.",
  ordinal: "Drag a level to another bin. Click it to split there.",
  grid: "Click cells to select their bins.",
};

function drawList(state, search, view) {
  const strongest = state.features[0].gain || 1;
  const item = ({ name, label, gain, shown, edited }) =>
    html(
      "div",
      {
        role: "option",
        "aria-selected": String(name === state.feature.name),
        title: label,
        onclick: () => view.send({ do: "show", feature: name }),
      },
      html(
        "span",
        { class: "chibin-name" },
        edited && html("span", { class: "chibin-edited", title: "Edited" }, "✎ "),
        label,
      ),
      html("i", { style: { width: `${Math.max(0, (100 * gain) / strongest)}%` } }),
      html("span", { class: "chibin-gain" }, shown),
    );
  const items = matching(state, search).map(item);
  return items.length ? items : html("p", { class: "chibin-hint" }, "No feature matches.");
}

function matching(state, search) {
  return state.features.filter(({ name }) =>
    name.toLowerCase().includes(search.trim().toLowerCase()),
  );
}

function drawHeader({ feature, last, canRedo }, view) {
  const figure = ([name, value]) =>
    html("span", { class: "chibin-figure" }, `${name} `, html("b", {}, value));
  const title = html(
    "span",
    { class: "chibin-title", role: "heading", "aria-level": 3 },
    feature.label,
  );
  const step = (text, possible, keys) =>
    button(text, () => view.send({ do: text.toLowerCase() }), {
      "aria-disabled": String(!possible),
      title: keys,
    });
  return html(
    "div",
    { class: "chibin-header" },
    html(
      "div",
      { class: "chibin-row" },
      title,
      html("span", { class: "chibin-figures" }, feature.figures.map(figure)),
    ),
    html(
      "span",
      { class: "chibin-end" },
      step("Undo", Boolean(last), "Ctrl+Z"),
      step("Redo", canRedo, "Ctrl+Shift+Z"),
    ),
  );
}

function drawLegend(feature, view) {
  const pick = (line) =>
    button(LINES[line], () => view.setLine(line), { "aria-pressed": String(line === view.line) });
  const key = (name, text) =>
    html("span", { class: "chibin-hint" }, html("i", { class: `chibin-key-${name}` }), text);
  const keys = view.line &&
    feature.shape !== "grid" && [
      key("bin", "bins"),
      key("dot", feature.shape === "intervals" ? "pre-bins" : "levels"),
      view.line !== "woe" &&
        key("overall", `all ${formatted(view.line, feature.overall[view.line])}`),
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
      class: bin.overridden && "chibin-overridden",
      "data-key": `score ${index}`,
      "aria-label": `${title} of bin ${index}`,
      title: bin.overridden
        ? "Set by hand. Clear the box to undo that."
        : "Type a value to override it.",
    });
    return html("td", {}, box);
  };
  const row = (bin, index) => {
    const act = (text, name, title) =>
      button(text, () => view.send({ do: name, index }), {
        "data-key": `${name} ${index}`,
        "aria-label": `${text} bin ${index}`,
        title,
      });
    const move = (to) => view.send({ do: "move", cut: bin.cut, to });
    const tick = {
      type: "checkbox",
      "data-key": `select ${index}`,
      "aria-label": `Select bin ${index}`,
      onchange: () => view.toggle(index),
    };
    return html(
      "tr",
      { "data-bin": index, class: !bin.count && "chibin-empty" },
      html(
        "td",
        { class: "chibin-label" },
        html(
          "label",
          { title: bin.label },
          html("input", tick),
          html("small", {}, String(index)),
          html("span", {}, bin.label),
        ),
      ),
      hasCuts &&
        html(
          "td",
          {},
          bin.cut != null &&
            textBox(bin.cut, move, {
              size,
              "data-key": `cut ${index}`,
              "aria-label": `Upper cut of bin ${index}`,
            }),
        ),
      bin.cells.map(cell(bin, index)),
      html(
        "td",
        { class: "chibin-actions" },
        bin.joined &&
          act("Separate", "separate", "Give its special and missing values their own bins"),
        bin.kind === "regular" &&
          feature.shape !== "grid" &&
          act("Split", "split", "Split where that gains most"),
      ),
    );
  };
  const titles = [hasCuts && "Cut", ...feature.columns.map(({ title }) => title), ""].filter(
    (title) => title !== false,
  );
  const head = html(
    "tr",
    {},
    html("th", { class: "chibin-label" }, "Bin"),
    titles.map((title) => html("th", {}, title)),
  );
  return html(
    "div",
    { class: "chibin-scroll" },
    html(
      "table",
      { class: "chibin-table" },
      html("thead", {}, head),
      html("tbody", {}, feature.bins.map(row)),
    ),
  );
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
  const value = html("input", {
    type: "text",
    size: 10,
    placeholder: name,
    "aria-label": name,
    "data-key": name,
    list,
    onkeydown: onEnter(() => levels || split()),
  });
  const groups = [
    html(
      "span",
      { class: "chibin-group" },
      value,
      button("Split", split, { "data-key": "split at" }),
    ),
  ];
  if (levels) {
    const regular = feature.bins.filter(({ kind }) => kind === "regular");
    const to = choice(
      regular.map(({ label }, index) => [index, `${index}  ${shortened(label, 16)}`]),
      0,
      { "aria-label": "To bin", "data-key": "to" },
    );
    const known = feature.prebins.map(
      ({ level }) => level != null && html("option", { value: level }),
    );
    const move = () => view.send({ do: "move", level: value.value, to: Number(to.value) });
    groups[0].append("or", button("Move to", move), to, html("datalist", { id: list }, known));
  }
  return html("div", { class: "chibin-row" }, merge, groups, drawRefit(feature, view));
}

function drawRefit({ method, shape }, view) {
  const refit = () =>
    view.send({ do: "refit", method: name.value, trend: trend.value || null, cap: cap.value });
  const labelled = (text) => ({ "aria-label": text, "data-key": text, title: text });
  const enable = () => {
    trend.disabled = !method.offered[name.value].trend || shape === "levels";
    cap.disabled = !method.offered[name.value].cap;
  };
  const name = choice(
    Object.keys(method.offered).map((each) => [each, each]),
    method.name,
    { ...labelled("Method"), onchange: enable },
  );
  const trend = choice(
    [...method.trends.map((each) => [each, each]), ["", "any trend"]],
    method.trend ?? "",
    labelled("Trend"),
  );
  const cap = html("input", {
    type: "number",
    min: 1,
    value: method.cap,
    ...labelled("Most bins"),
    onkeydown: onEnter(refit),
  });
  enable();
  return html(
    "span",
    { class: "chibin-group chibin-end" },
    name,
    trend,
    cap,
    "bins",
    button("Refit", refit),
  );
}

function drawLast({ last, feature }, view) {
  if (!last) return null;
  const reason = textBox(last.reason ?? "", (text) => view.send({ do: "reason", text }), {
    placeholder: "Why? Give a reason for the record",
    "aria-label": "Reason for the last edit",
    "data-key": "reason",
  });
  const about = last.feature === feature.name ? "Last edit" : `Last edit, of ${last.feature}`;
  return html(
    "div",
    { class: "chibin-last" },
    html("span", { title: last.detail }, html("b", {}, `${about}: `), last.detail),
    reason,
  );
}

function drawRecord({ method, edits }) {
  const entry = ([detail, reason]) =>
    html("li", {}, detail, reason != null && html("em", {}, ` — ${reason}`));
  return [
    method.description && html("p", {}, `Method: ${method.description}`),
    html("ol", {}, edits.map(entry)),
  ];
}
