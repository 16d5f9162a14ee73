// Saves rows as a CSV file, in which nobody's text can become a formula.

import { h } from "./dom.js";

// As in citewell/export.py: spreadsheets also read the full-width signs, and some split on `;` or a line break.
const FORMULA = /(^|[;\t\r\n])(?=[\s"]*[=+\-@＝＋－＠])/g;
const CONTROL = /[\0-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]/g;

function cell(value) {
  if (typeof value !== "string") return String(value ?? "");
  return `"${value.replace(CONTROL, "").replace(FORMULA, "$1'").replaceAll('"', '""')}"`;
}

/** With a byte-order mark, without which Excel guesses another encoding. */
export function saveCsv(name, rows) {
  const text = rows.map((row) => `${row.map(cell).join(",")}\r\n`).join("");
  const href = URL.createObjectURL(new Blob(["\ufeff", text], { type: "text/csv" }));
  h("a", { href, download: name }).click();
  URL.revokeObjectURL(href);
}
