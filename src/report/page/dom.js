// Every element is made here, and strings only ever become text nodes.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...present(children));
  return node;
}

/** Flattens lists, and drops what a false condition leaves. */
function present(children) {
  return children.flat(3).filter((child) => child || child === "0");
}

/** `html("p.note", {title}, "text", child)`. The attributes can be left out. */
function html(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  const node = fill(document.createElement(tag), attributes, children);
  node.classList.add(...classes);
  return node;
}

function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function svgText(x, y, words, anchor = "middle", kind = undefined) {
  return svg("text", { x, y, "text-anchor": anchor, class: kind }, words);
}

function figure(label, height, ...children) {
  return svg("svg", { viewBox: `0 0 420 ${height}`, role: "img", "aria-label": label }, children);
}

/** The heading is followed by a note, and then by any controls. */
function card(id, [heading, note, ...controls], ...children) {
  const bar = html("div.bar", html("h2", heading), html("span.note", note), controls);
  return html("section.card", { id }, bar, children);
}

function showTip(event, words) {
  const tip = document.getElementById("tip");
  tip.hidden = !words;
  if (!words) return;
  tip.textContent = words;
  tip.style.left = `${Math.max(0, Math.min(event.clientX + 12, innerWidth - 500))}px`;
  tip.style.top = `${event.clientY + 16}px`;
}

/** A scrolling list that has elements only for the rows in view. */
class VirtualList {
  constructor(rowHeight, makeRow) {
    Object.assign(this, { rowHeight, makeRow, items: [], body: html("div") });
    this.node = html("div.list", { tabindex: 0, onscroll: () => this.draw() }, this.body);
  }

  show(items) {
    this.items = items;
    this.body.style.height = `${items.length * this.rowHeight}px`;
    this.draw();
  }

  draw() {
    const [rowsAbove, rowsInAll] = [8, 40];
    const top = Math.floor(this.node.scrollTop / this.rowHeight);
    const first = Math.max(0, Math.min(top - rowsAbove, this.items.length - rowsInAll));
    const rows = this.items.slice(first, first + rowsInAll).map((item, offset) => {
      const row = this.makeRow(item);
      row.style.top = `${(first + offset) * this.rowHeight}px`;
      row.style.height = `${this.rowHeight}px`;
      return row;
    });
    this.body.replaceChildren(...rows);
  }

  /** Scrolls only if the row is not in view, with `margin` rows on either side. */
  reveal(index, margin = 0) {
    const top = index * this.rowHeight;
    const { scrollTop, clientHeight } = this.node;
    const room = Math.min(top - scrollTop, scrollTop + clientHeight - top - this.rowHeight);
    if (index >= 0 && room < margin * this.rowHeight) {
      this.node.scrollTop = top - clientHeight / 2 + this.rowHeight;
    }
    this.draw();
  }
}
