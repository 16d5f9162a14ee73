// Rows of data as a table whose header stays in view: a sheet, a table in a document, or a query's result.

import { h } from "../lib/dom.js";

const FIGURE = /^[-−+(]?\p{Sc}? ?\d[\d.,  ']*(e[-+]?\d+)? ?[%\p{Sc}]?\)?$/iu;

/**
 * `columns` are names, and may be none. Each of `rows` is a list of cells: text, numbers, nodes or null.
 * `numbers` go down the side, `head` the first of them beside the names. A row that is no list spans every column.
 * The header sticks to whatever scrolls around the table, such as `.source-scroll`.
 */
export function grid(columns, rows, { caption, numbers, head } = {}) {
  const width = rows.reduce((most, row) => Math.max(most, Array.isArray(row) ? row.length : 1), columns.length);
  const places = [...Array(width).keys()];
  const body = rows.map((row) => (Array.isArray(row) ? places.map((at) => cell(row[at])) : [h("td", { colspan: width }, row)]));
  const names = places.map((at) => h("th", { scope: "col" }, h("div", { dir: "auto" }, columns[at])));
  for (const at of places) {
    const cells = body.filter((row) => row.length === width).map((row) => row[at]);
    const filled = cells.filter((each) => each.textContent && !each.querySelector(".null"));
    if (2 * filled.filter((each) => FIGURE.test(each.textContent)).length > filled.length) {
      for (const each of [names[at], ...cells]) each.classList.add("figures");
    }
  }
  const side = (number) => numbers && h("th.row-number", { scope: "row" }, number);
  return h(
    "table.grid",
    caption && h("caption", h("bdi", caption)),
    columns.length > 0 && h("thead", h("tr", side(head), names)),
    h("tbody", body.map((cells, at) => h("tr", side(numbers?.[at]), cells))),
  );
}

function cell(value) {
  const shown = value === null ? h("span.null", "null") : typeof value === "boolean" ? String(value) : value;
  return h("td", h("div", { dir: "auto" }, shown));
}
