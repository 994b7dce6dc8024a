// Making elements. Text only ever becomes a text node or an attribute, so it is never markup.

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return refill(node, children);
}

function refill(node, ...children) {
  node.replaceChildren(
    ...children.flat(Infinity).filter((child) => child !== false && child != null),
  );
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function button(text, onclick, attributes = {}) {
  return html("button", { type: "button", "data-key": text, onclick, ...attributes }, text);
}

// A box whose text is sent on Enter, or when it is left. Escape puts the old text back.
function textBox(value, onsend, attributes) {
  let sent = value;
  const send = ({ target }) => {
    if (target.value !== sent && target.isConnected) onsend((sent = target.value));
  };
  const onkeydown = (event) => {
    if (event.key === "Enter") send(event);
    if (event.key === "Escape") event.target.value = value;
  };
  return html("input", { type: "text", value, onchange: send, onkeydown, ...attributes });
}

function choice(options, chosen, attributes) {
  const option = ([value, text]) => html("option", { value, selected: value === chosen }, text);
  return html("select", attributes, options.map(option));
}

function shortened(text, length) {
  const letters = [...text];
  return letters.length > length ? `${letters.slice(0, Math.max(length - 1, 1)).join("")}…` : text;
}
