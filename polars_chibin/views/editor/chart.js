// The chart: pre-bins as bars and dots, and over them the bins and their cuts.

const LEFT = 48;
const PLOT_HEIGHT = 190;
const BARS_HEIGHT = 44;
const STRIP_HEIGHT = 20;
const LABEL_HEIGHT = 20;
const LETTER = 6.8; // about the width of one, in pixels

function formatted(line, value, step = 0) {
  if (value == null) return "";
  const decimals = (scale) => Math.min(20, Math.max(0, -Math.floor(Math.log10(scale) + 1e-9)));
  if (line === "bad_rate") {
    return `${(100 * value).toFixed(decimals(100 * (step || Math.min(value / 10 || 1, 0.001))))}%`;
  }
  const digits = step ? decimals(step) : line === "woe" ? 2 : decimals(Math.abs(value) / 100 || 1);
  const options = { minimumFractionDigits: digits, maximumFractionDigits: digits };
  return value.toLocaleString("en", { ...options, signDisplay: "negative" });
}

// Bins too thin to trust do not stretch the axis. They are drawn at its ends.
function verticalScale(feature, line, top) {
  const solid = feature.bins.filter((bin) => bin.count && (bin.kind === "regular" || !bin.thin));
  const fine = feature.prebins.filter((prebin) => !prebin.thin && prebin.share > 0.004);
  const values = [feature.overall, ...solid, ...fine].map(
    (each) => each[line] ?? feature.overall[line],
  );
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const margin = (most - least || Math.abs(most) || 1) * 0.1;
  const [low, high] = line === "bad_rate" ? [0, most + margin] : [least - margin, most + margin];
  const power = 10 ** Math.floor(Math.log10((high - low) / 5));
  const step = power * [1, 2, 5, 10].find((factor) => (high - low) / (power * factor) <= 6);
  const first = Math.ceil(low / step);
  const ticks = Array.from(
    { length: Math.floor(high / step) - first + 1 },
    (_, i) => (first + i) * step,
  );
  const y = (value) => top + PLOT_HEIGHT * Math.min(1, Math.max(0, (high - value) / (high - low)));
  return { y, ticks, step };
}

// Each pre-bin has a slot of one width. Special and missing bins stand apart, on the right.
function horizontalLayout(feature, width) {
  const apart = [...feature.bins.keys()].filter((index) => {
    const bin = feature.bins[index];
    return bin.kind !== "regular" && bin.count > 0;
  });
  const room = width - LEFT - 4;
  const wide = Math.min(58, (0.3 * room) / (apart.length || 1));
  const right = LEFT + room - (apart.length ? apart.length * wide + 12 : 0);
  const slot = (right - LEFT) / (feature.prebins.length || 1);
  const x = (place) => LEFT + place * slot;
  const spans = new Map();
  feature.prebins.forEach(({ bin }, place) =>
    spans.set(bin, [spans.get(bin)?.[0] ?? x(place), x(place + 1)]),
  );
  apart.forEach((index, i) =>
    spans.set(index, [right + 12 + i * wide, right + 12 + (i + 1) * wide]),
  );
  return { x, slot, right, spans, apart };
}

// Give each cut the lowest row in which its label has room.
function cutsOf(feature, { x }) {
  const ends = [];
  return feature.prebins.flatMap((prebin, place) => {
    if (!prebin.edge || feature.prebins[place + 1].bin === prebin.bin) return [];
    const half = (prebin.edgeLabel.length * LETTER + 16) / 2;
    let row = ends.findIndex((end) => end < x(place + 1) - half);
    if (row < 0) row = ends.length < 4 ? ends.length : ends.indexOf(Math.min(...ends));
    ends[row] = x(place + 1) + half;
    return [{ place, row, bin: prebin.bin }];
  });
}

function drawChart(feature, view, width) {
  const layout = horizontalLayout(feature, width);
  const { x, slot, right, spans, apart } = layout;
  const cuts = cutsOf(feature, layout);
  const top = 6 + LABEL_HEIGHT * Math.max(1, ...cuts.map(({ row }) => row + 1));
  const floor = top + (view.line ? PLOT_HEIGHT + 8 + BARS_HEIGHT : PLOT_HEIGHT);
  const levels = feature.shape !== "intervals";
  const upright =
    levels && feature.prebins.some(({ label }) => Math.min(label.length, 12) * LETTER > slot);
  const height = floor + STRIP_HEIGHT + (upright ? 86 : 22);
  const frame = { ...layout, top, floor, width };
  const chart = svg("svg", {
    class: "chibin-chart",
    width,
    height,
    role: "group",
    "aria-label": "Chart of the bins",
  });
  chart.append(
    svg(
      "g",
      {},
      [...spans].map(([index, span]) => drawBand(feature, view, frame, index, span)),
    ),
    drawBars(feature, frame, view.line ? BARS_HEIGHT : PLOT_HEIGHT - 10),
    view.line ? drawLine(feature, view.line, frame) : "",
  );
  const labels = svg("g", { class: "chibin-axis" });
  const below = floor + STRIP_HEIGHT + 16;
  const label = (text, middle, room) =>
    labels.append(
      svg(
        "text",
        { x: middle, y: below, "text-anchor": "middle" },
        shortened(text, Math.floor(room / LETTER)),
      ),
    );
  for (const index of apart) {
    const [from, to] = spans.get(index);
    label(feature.bins[index].label, (from + to) / 2, to - from);
  }
  let free = LEFT;
  feature.prebins.forEach((prebin, place) => {
    const half = ((prebin.edgeLabel?.length ?? 0) * LETTER) / 2;
    if (upright) {
      const transform = `translate(${x(place + 0.5) + 4}, ${below - 8}) rotate(-90)`;
      labels.append(svg("text", { transform, "text-anchor": "end" }, shortened(prebin.label, 11)));
    } else if (levels) {
      label(prebin.label, x(place + 0.5), slot);
    } else if (half && x(place + 1) - half >= free && x(place + 1) + half < right) {
      label(prebin.edgeLabel, x(place + 1), Infinity);
      free = x(place + 1) + half + 22;
    }
  });
  chart.append(labels);
  const pointer = (event) => {
    const box = chart.getBoundingClientRect();
    return ((event.clientX - box.left) * width) / box.width;
  };
  if (levels) chart.append(levelHandles(feature, view, frame, pointer));
  else
    chart.append(
      splitter(feature, view, frame, pointer),
      ...cuts.map((cut) => cutHandle(feature, view, frame, pointer, cut)),
    );
  return chart;
}

function drawBand(feature, view, { top, floor }, index, [from, to]) {
  const bin = feature.bins[index];
  const shade = bin.kind === "regular" ? (index % 2 ? "odd" : "even") : "apart";
  return svg(
    "g",
    { class: `chibin-band chibin-${shade}`, "data-bin": index, onclick: () => view.toggle(index) },
    svg("title", {}, `Bin ${index}: ${bin.label}\nClick to select`),
    svg("rect", { class: "chibin-back", x: from, y: top, width: to - from, height: floor - top }),
    svg("rect", {
      class: "chibin-strip",
      x: from + 1,
      y: floor + 3,
      width: Math.max(to - from - 2, 1),
      height: STRIP_HEIGHT - 2,
      rx: 3,
    }),
    svg("text", { x: (from + to) / 2, y: floor + 16, "text-anchor": "middle" }, String(index)),
  );
}

function drawBars(feature, { x, spans, apart, floor }, height) {
  const single = feature.prebins.filter(
    ({ level }) => feature.shape === "intervals" || level != null,
  );
  const tallest = Math.max(0, ...single.map(({ count }) => count)) || 1;
  const bar = ({ count, bad_rate }, from, to) => {
    const gap = Math.max(0.5, 0.1 * (to - from), (to - from - 44) / 2);
    const rect = (name, tall) =>
      svg("rect", {
        class: name,
        x: from + gap,
        width: Math.max(to - from - 2 * gap, 0.5),
        y: floor - tall,
        height: tall,
      });
    const tall = height * Math.min(count / tallest, 1);
    return [rect("chibin-good", tall), rect("chibin-bad", tall * (bad_rate ?? 0))];
  };
  // A bar that is off the scale says its share instead.
  const share = (bin, from, to) =>
    svg(
      "text",
      { x: (from + to) / 2, y: floor - height - 3, "text-anchor": "middle" },
      `${(100 * bin.share).toFixed(0)}% ↑`,
    );
  return svg(
    "g",
    { class: "chibin-axis" },
    svg("text", { x: LEFT - 6, y: floor - height / 2 + 4, "text-anchor": "end" }, "Rows"),
    feature.prebins.map((prebin, place) => bar(prebin, x(place), x(place + 1))),
    apart.map((index) => {
      const bin = feature.bins[index];
      return [
        bar(bin, ...spans.get(index)),
        bin.count > tallest && share(bin, ...spans.get(index)),
      ];
    }),
  );
}

function drawLine(feature, line, { x, spans, top, width }) {
  const { y, ticks, step } = verticalScale(feature, line, top);
  const across = (value, name) =>
    svg("line", { class: name, x1: LEFT, x2: width - 4, y1: y(value), y2: y(value) });
  const tick = (value) =>
    svg(
      "text",
      { x: LEFT - 6, y: y(value) + 4, "text-anchor": "end" },
      formatted(line, value, step),
    );
  const dot = (prebin, place) =>
    prebin[line] != null &&
    svg("circle", {
      class: prebin.thin ? "chibin-dot chibin-thin" : "chibin-dot",
      cx: x(place + 0.5),
      cy: y(prebin[line]),
      r: 2.8,
    });
  const level = ([index, [from, to]]) => {
    const bin = feature.bins[index];
    if (bin[line] == null) return null;
    const [at, text] = [y(bin[line]), formatted(line, bin[line])];
    return svg(
      "g",
      {
        class:
          bin.overridden && line === feature.score
            ? "chibin-level chibin-overridden"
            : "chibin-level",
      },
      svg("line", { x1: from + 2, x2: to - 2, y1: at, y2: at }),
      text.length * LETTER < to - from + 6 &&
        svg(
          "text",
          { x: (from + to) / 2, y: at + (at < top + 20 ? 16 : -7), "text-anchor": "middle" },
          text,
        ),
    );
  };
  return svg(
    "g",
    { class: "chibin-marks" },
    svg(
      "g",
      { class: "chibin-axis" },
      ticks.map((value) => [across(value, "chibin-grid"), tick(value)]),
    ),
    across(feature.overall[line], "chibin-overall"),
    feature.prebins.map(dot),
    [...spans].map(level),
  );
}

// An upright line under a label, which can be put at the right edge of any pre-bin.
function marker(feature, { x, top, floor, width }, row) {
  const y = top - LABEL_HEIGHT * (row + 1);
  const pill = svg("rect", { class: "chibin-pill", y, height: LABEL_HEIGHT - 2, rx: 9 });
  const text = svg("text", { y: y + 13, "text-anchor": "middle" });
  const grip = svg("rect", { class: "chibin-grip", x: -5, y, width: 10, height: floor - y });
  const node = svg("g", {}, grip, svg("line", { y1: y + 4, y2: floor }), pill, text);
  const put = (place) => {
    const { edgeLabel } = feature.prebins[place];
    const half = (edgeLabel.length * LETTER + 14) / 2;
    const shift = Math.min(0, width - x(place + 1) - half) + Math.max(0, half - x(place + 1));
    filled(pill, { x: shift - half, width: 2 * half }, []);
    filled(text, { x: shift }, [edgeLabel]);
    node.setAttribute("transform", `translate(${x(place + 1)}, 0)`);
  };
  return { node, put };
}

function nearestEdge({ slot }, position, first, last) {
  return Math.max(first, Math.min(last, Math.round((position - LEFT) / slot) - 1));
}

function described(prebin, line) {
  const rows = `${prebin.label}: ${Math.round(prebin.count).toLocaleString("en")} rows`;
  return line && prebin[line] != null ? `${rows}, ${formatted(line, prebin[line])}` : rows;
}

function splitter(feature, view, frame, pointer) {
  const { prebins } = feature;
  const { top, floor, right, slot } = frame;
  const { node, put } = marker(feature, frame, 0);
  const tip = svg("title");
  const edge = (event) => {
    const place = nearestEdge(frame, pointer(event), 0, prebins.length - 2);
    return prebins[place].edge && prebins[place].bin === prebins[place + 1].bin ? place : null;
  };
  const hover = (place) => {
    node.setAttribute("visibility", place == null ? "hidden" : "visible");
    if (place != null) put(place);
  };
  hover(null);
  node.setAttribute("class", "chibin-ghost");
  const area = svg(
    "rect",
    {
      class: "chibin-splitter",
      x: LEFT,
      y: top,
      width: right - LEFT,
      height: floor - top,
      onpointermove(event) {
        hover(edge(event));
        const under = prebins[Math.floor((pointer(event) - LEFT) / slot)];
        if (under) tip.textContent = described(under, view.line);
      },
      onpointerleave: () => hover(null),
      onclick: (event) =>
        edge(event) != null && view.send({ do: "split", at: prebins[edge(event)].edge }),
    },
    tip,
  );
  return svg("g", {}, area, node);
}

function cutHandle(feature, view, frame, pointer, { place, row, bin }) {
  const { prebins } = feature;
  const first = prebins.findIndex((prebin) => prebin.bin === bin);
  const last = prebins.findLastIndex((prebin) => prebin.bin === bin + 1) - 1;
  const { node, put } = marker(feature, frame, row);
  let now = place;
  const go = (to) => {
    put((now = Math.max(first, Math.min(last, to))));
    node.setAttribute("aria-valuenow", now);
    node.setAttribute("aria-valuetext", prebins[now].edgeLabel);
    node.classList.toggle("chibin-moving", now !== place);
  };
  const drop = () =>
    now !== place && view.send({ do: "move", cut: prebins[place].edge, to: prebins[now].edge });
  const remove = () => view.send({ do: "merge", indices: [bin, bin + 1] });
  const keys = {
    ArrowLeft: () => go(now - 1),
    ArrowRight: () => go(now + 1),
    Home: () => go(first),
    End: () => go(last),
    Enter: drop,
    Escape: () => go(place),
    Delete: remove,
    Backspace: remove,
  };
  filled(
    node,
    {
      class: "chibin-cut",
      role: "slider",
      tabindex: 0,
      "data-key": `handle ${bin}`,
      "aria-label": `Cut after bin ${bin}`,
      "aria-valuemin": first,
      "aria-valuemax": last,
      onpointerdown: (event) => node.setPointerCapture(event.pointerId),
      onpointermove: (event) =>
        node.hasPointerCapture(event.pointerId) &&
        go(nearestEdge(frame, pointer(event), first, last)),
      onpointerup: drop,
      onpointercancel: () => go(place),
      onblur: () => go(place),
      onkeydown(event) {
        if (!(event.key in keys)) return;
        event.preventDefault();
        keys[event.key]();
      },
    },
    [
      ...node.childNodes,
      svg("title", {}, "Drag, or press ← → and Enter. Delete merges the two bins."),
    ],
  );
  go(place);
  return node;
}

function levelHandles(feature, view, { x, slot, top, floor, right }, pointer) {
  const { prebins } = feature;
  const placeAt = (event) =>
    Math.floor((Math.min(Math.max(pointer(event), LEFT), right - 1) - LEFT) / slot);
  const handle = (prebin, place) => {
    const node = svg("rect", {
      class: "chibin-column",
      x: x(place),
      y: top,
      width: slot,
      height: floor - top,
      "data-level": prebin.level,
    });
    if (prebin.level == null)
      return filled(node, {}, [svg("title", {}, described(prebin, view.line))]);
    let dragged = false;
    return filled(
      node,
      {
        onpointerdown: (event) => node.setPointerCapture(event.pointerId),
        onpointermove(event) {
          if (!node.hasPointerCapture(event.pointerId)) return;
          dragged ||= placeAt(event) !== place;
          node.setAttribute("x", x(placeAt(event)));
        },
        onpointerup(event) {
          if (!node.hasPointerCapture(event.pointerId)) return;
          const to = prebins[placeAt(event)].bin;
          node.setAttribute("x", x(place));
          if (to !== prebin.bin) view.send({ do: "move", level: prebin.level, to });
          else if (!dragged) view.send({ do: "split", at: prebin.level });
          dragged = false;
        },
      },
      [svg("title", {}, described(prebin, view.line))],
    );
  };
  const border = (prebin, place) =>
    place > 0 &&
    prebins[place - 1].bin !== prebin.bin &&
    svg("line", { class: "chibin-border", x1: x(place), x2: x(place), y1: top, y2: floor });
  return svg("g", {}, prebins.map(border), prebins.map(handle));
}

// A crossed feature is a table of cells, each with its bin. Riskier bins are redder.
function drawGrid(feature, view) {
  const [rows, columns] = feature.axes;
  const gap = (bin) => (bin[view.line] ?? feature.overall[view.line]) - feature.overall[view.line];
  const widest = Math.max(...feature.bins.map((bin) => Math.abs(gap(bin)))) || 1;
  const cell = (index) => {
    const bin = feature.bins[index];
    const risk = (gap(bin) / widest) * (view.line === "woe" ? -1 : 1);
    const background = `color-mix(in srgb, var(${risk > 0 ? "--bad" : "--good"}) ${10 + 80 * Math.abs(risk)}%, transparent)`;
    const attributes = {
      "data-bin": index,
      style: { background },
      onclick: () => view.toggle(index),
    };
    return html(
      "td",
      attributes,
      html("small", {}, `bin ${index}`),
      formatted(view.line, bin[view.line]),
    );
  };
  const head = (label) => html("th", { title: label }, shortened(label, 22));
  return html(
    "div",
    { class: "chibin-scroll" },
    html(
      "table",
      { class: "chibin-cells" },
      html("tr", {}, html("th", {}, `${rows.name} ↓  ${columns.name} →`), columns.labels.map(head)),
      feature.cells.map((own, row) => html("tr", {}, head(rows.labels[row]), own.map(cell))),
    ),
  );
}
