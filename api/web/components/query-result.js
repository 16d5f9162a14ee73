// A cited query: its result as a table, a chart of it where one fits, the SQL, and where it read.

import { saveCsv } from "../lib/csv.js";
import { h, styled, svg } from "../lib/dom.js";
import { count, moment } from "../lib/format.js";
import { link } from "../lib/router.js";
import { iconButton, section, words } from "./controls.js";
import { grid } from "./grid.js";
import { notice } from "./states.js";

const [MOST_BARS, MOST_CHARTS] = [25, 3];
const [WIDTH, HEIGHT, LEFT, BOTTOM] = [360, 130, 42, 20];
const DATE = /^(19|20)\d\d(-\d\d){0,2}($|[ T])/;
// A key, a period or a rank is a number that measures nothing.
const NO_MEASURE = /(^|_)(id|year|month|rank)$/i;
const SHORT = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });
const EXACT = new Intl.NumberFormat("en", { maximumFractionDigits: 2, maximumSignificantDigits: 3, roundingPriority: "morePrecision" });

/** What the source pane shows: its title, the line below that, its body and its button. */
export function queryResult({ sql, columns, rows, tables, truncated, ran_at: ranAt }) {
  const database = tables.find((each) => each.database)?.database;
  const body = h(
    ".source-scroll.paper",
    truncated && notice("warn", `The query gave more rows. Only the first ${rows.length} were kept.`),
    charts(columns, rows),
    section("Result", grid(columns, rows)),
    section("Query", h("pre", sql)),
    section("Tables", h("ul.stack", tables.map(origin))),
  );
  return [
    database ? ["A query over the database ", words(database)] : "A query over your spreadsheets",
    [count(rows.length, "row"), ranAt && `ran ${moment(ranAt)}`].filter(Boolean).join(" · "),
    body,
    iconButton("download", "Export as CSV", () => saveCsv("result.csv", [columns, ...rows])),
  ];
}

function origin({ table, database, document_id: id, document_name: name, sheet }) {
  const place = database ? [" in ", words(database)] : [" is ", h("a", { href: link`documents/${id}` }, words(name))];
  return h("li", h("code", table), place, sheet && `, sheet ${sheet}`);
}

/** One for each column of figures, if the first column names each row once: a line over time, or else bars. */
function charts(columns, rows) {
  const labels = rows.map(([label]) => String(label));
  if (rows.length < 2 || new Set(labels).size < rows.length) return null;
  const isNamed = rows.some(([label]) => typeof label === "string") || NO_MEASURE.test(columns[0]);
  const isOverTime = rows.length > 2 && labels.every((label) => DATE.test(label) && !Number.isNaN(time(label)));
  if (!isOverTime && !(isNamed && rows.length <= MOST_BARS)) return null;
  const measures = [...columns.keys()].slice(1).filter((at) =>
    !NO_MEASURE.test(columns[at]) && rows.every((row) => row[at] === null || typeof row[at] === "number"),
  );
  return measures.slice(0, MOST_CHARTS).map((at) => {
    const points = rows.map((row, number) => ({ label: labels[number], value: row[at] })).filter(({ value }) => value !== null);
    const values = points.map(({ value }) => value);
    const range = [Math.min(0, ...values), Math.max(0, ...values)];
    if (points.length < 2 || range[0] === range[1]) return null;
    const title = `${columns[at]} by ${columns[0]}`;
    return h("figure.chart.arm-0", h("figcaption.muted", words(title)), (isOverTime ? line : bars)(points, range, title));
  });
}

const time = (label) => Date.parse(label.slice(0, 19).replace(" ", "T"));

function bars(points, [low, high], title) {
  const share = (value) => value / (high - low);
  return h(".ranking", { role: "img", "aria-label": title }, points.map(({ label, value }) => [
    h("span", { title: label }, words(label)),
    styled(h("span"), { from: share(Math.min(value, 0) - low), share: share(Math.abs(value)) }),
    h("span", EXACT.format(value)),
  ]));
}

function line(unsorted, [low, high], title) {
  const points = unsorted.toSorted((one, other) => time(one.label) - time(other.label));
  const [first, last] = [points[0].label, points.at(-1).label];
  const x = ({ label }) => LEFT + ((WIDTH - LEFT) * (time(label) - time(first))) / (time(last) - time(first) || 1);
  const y = (value) => 6 + ((HEIGHT - BOTTOM - 6) * (high - value)) / (high - low);
  return svg(
    "svg",
    { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": title },
    [low, (low + high) / 2, high].map((level) => [
      svg("line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) }),
      svg("text", { x: LEFT - 6, y: y(level) + 3, "text-anchor": "end" }, SHORT.format(level)),
    ]),
    svg("text", { x: LEFT, y: HEIGHT - 3 }, first.slice(0, 16)),
    svg("text", { x: WIDTH, y: HEIGHT - 3, "text-anchor": "end" }, last.slice(0, 16)),
    svg("polyline", { points: points.map((point) => `${x(point)},${y(point.value)}`).join(" ") }),
    points.map((point) => svg("circle", { cx: x(point), cy: y(point.value), r: 3 }, svg("title", `${point.label}: ${EXACT.format(point.value)}`))),
  );
}
