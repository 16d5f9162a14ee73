// A document's text around a span, fetched a window at a time, with its tables as tables.

import { get, path } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { button } from "./controls.js";
import { grid } from "./grid.js";

// In code points: a screenful either side at first, and a few more with each click.
const AROUND = 3000;
const MORE = 20_000;
const MOST = 200_000;

export function firstWindow(span, signal) {
  const start = Math.max(0, span.start - AROUND);
  return excerpt(span, start, Math.min(MOST, span.end - start + 2 * AROUND), signal);
}

export function textView(span, first, signal) {
  const source = { ...span, version: first.version };
  const text = h(".source-text", { dir: "auto" });
  let shown = first;

  const earlier = button("Show earlier text", async () => {
    const from = Math.max(0, shown.start - MORE);
    const range = await excerpt(source, from, shown.start - from, signal);
    const below = view.scrollHeight - view.scrollTop;
    draw(joined(range, shown));
    view.scrollTop = view.scrollHeight - below;
  });
  const later = button("Show more", async () => {
    const range = await excerpt(source, shown.end, MORE, signal);
    draw(joined(shown, range));
  });

  function draw(range) {
    shown = range;
    fill(text, laidOut(range, span));
    earlier.hidden = range.start === 0;
    later.hidden = range.end >= range.length;
  }

  const view = h(".source-scroll.paper", { tabindex: 0, role: "region", "aria-label": "Text" }, earlier, text, later);
  draw(first);
  return view;
}

/** The span's own rows under their header, or null if it is not all one table. `mark(text)` gives a cell's nodes. */
export async function spanTable(span, mark, signal) {
  const { start, text, tables: [table, ...others] } = await excerpt(span, span.start, span.end - span.start, signal);
  if (!table || others.length || table.start > span.start || table.end < span.end || start < span.start) return null;
  const points = Array.from(text);
  const part = (from, to) => points.slice(from - start, to - start).join("");
  return tableOf({ ...table, sheet: null }, part, (from, to) => mark(part(from, to)));
}

function excerpt(span, start, count, signal) {
  return get(path`documents/${span.document_id}/excerpt`, { version: span.version, start, count, tables: true, signal });
}

/** Two ranges that meet, as one. So is a table that runs from the one into the other. */
function joined(before, after) {
  const [last, next] = [before.tables.at(-1), after.tables[0]];
  const tables = last && last.start === next?.start
    ? [...before.tables.slice(0, -1), { ...last, rows: [...last.rows, ...next.rows] }, ...after.tables.slice(1)]
    : [...before.tables, ...after.tables];
  return { ...before, end: after.end, text: before.text + after.text, tables };
}

function laidOut(range, span) {
  // Offsets count code points, and a JavaScript string counts an emoji as two.
  const points = Array.from(range.text);
  const part = (from, to) => points.slice(from - range.start, to - range.start).join("");
  const marked = (from, to) => {
    const [start, end] = [Math.max(from, span.start), Math.min(to, span.end)];
    return start < end ? [part(from, start), h("mark.cited", part(start, end)), part(end, to)] : part(from, to);
  };
  const prose = (from, to) => {
    while (from < to && points[from - range.start] === "\n") from += 1;
    while (from < to && points[to - range.start - 1] === "\n") to -= 1;
    return from < to && h("div", marked(from, to));
  };
  let reached = range.start;
  const blocks = range.tables.flatMap((table) => {
    const before = prose(reached, table.start);
    reached = Math.min(table.end, range.end);
    return [before, tableOf(table, part, marked)];
  });
  return [blocks, prose(reached, range.end)];
}

function tableOf({ start, sheet, columns, rows }, part, marked) {
  const cellsOf = (row) => row.cells.map(([from, to]) => marked(from, to));
  const isHeader = columns.length > 0 && rows[0]?.start === start && columns.every((name, at) => part(...(rows[0].cells[at] ?? [0, 0])).startsWith(name));
  const [header, body] = isHeader ? [rows[0], rows.slice(1)] : [null, rows];
  const names = header ? cellsOf(header) : columns;
  // A cell that itself holds " | " makes its row too long. Such a row is shown whole, and not under the wrong names.
  const lengths = body.map((row) => row.cells.length).sort((a, b) => a - b);
  const width = names.length ? Math.max(names.length, lengths[(lengths.length - 1) >> 1] ?? 0) : Infinity;
  return grid(names, body.map((row) => (row.cells.length > width ? h("span", marked(row.start, row.end)) : cellsOf(row))), {
    caption: sheet,
    head: header?.number,
    numbers: rows.some((row) => row.number !== null) && body.map((row) => row.number),
  });
}
