// One metric over a suite's runs: a line for each arm, inside the band of its 95% interval.

import { h, svg } from "../lib/dom.js";
import { measure, moment, shortDay } from "../lib/format.js";
import { link } from "../lib/router.js";

const [WIDTH, HEIGHT, LEFT, BOTTOM] = [320, 130, 42, 20];

/** The arms of these runs, those of the latest first. An arm's place gives its colour. */
export const armsOf = (runs) => [...new Set(runs.flatMap((run) => run.arms))];

export const legend = (arms) => h("ul.legend", arms.map((arm, at) => h(`li.arm-${at}`, arm)));

/** `runs` have figures and come newest first. `figure` is the latest of the metric to draw. */
export function chart(runs, { metric, label, unit, value }, { linked = true } = {}) {
  const series = armsOf(runs).map((arm) => runs.toReversed().flatMap((run, at) =>
    run.verdict.figures.filter((each) => each.arm === arm && each.metric === metric).map((each) => ({ ...each, run, at })),
  ));
  const [bottom, top] = range(series.flat(), unit);
  const x = (at) => LEFT + (WIDTH - LEFT) * (runs.length > 1 ? 0.03 + (0.94 * at) / (runs.length - 1) : 0.5);
  const y = (level) => 6 + (HEIGHT - BOTTOM - 6) * (top - level) / (top - bottom);
  const through = (points, key) => points.map((point) => `${x(point.at)},${y(point[key])}`);

  const grid = [bottom, (bottom + top) / 2, top].map((level) => [
    svg("line", { x1: LEFT, x2: WIDTH, y1: y(level), y2: y(level) }),
    svg("text", { x: LEFT - 6, y: y(level) + 3, "text-anchor": "end" }, measure(level, unit).replace(/\.0(?=%)|(?<=^\d\.\d)00$/, "")),
  ]);
  const dates = [[runs.at(-1), LEFT, "start"], [runs[0], WIDTH, "end"]].map(([run, at, anchor]) =>
    svg("text", { x: at, y: HEIGHT - 3, "text-anchor": anchor }, shortDay(run.created_at)),
  );
  const dot = ({ run, at, arm, value: level, low, high }) => {
    const told = `${moment(run.created_at)}, ${arm}: ${measure(level, unit)} (${measure(low, unit)} to ${measure(high, unit)})`;
    const circle = svg("circle", { cx: x(at), cy: y(level), r: runs.length > 30 ? 2.5 : 3.5 }, svg("title", told));
    // The table of runs leads to the same pages, with far fewer stops for a keyboard.
    return linked ? svg("a", { href: link`runs/${run.id}`, tabindex: -1 }, circle) : circle;
  };
  const lines = series.map((points, at) => svg(
    `g.arm-${at}`,
    svg("polygon", { points: [...through(points, "high"), ...through(points, "low").reverse()].join(" ") }),
    svg("polyline", { points: through(points, "value").join(" ") }),
    points.map(dot),
  ));
  const plot = svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": `${label}, run by run` }, grid, dates, lines.reverse());
  return h("figure.chart", h("figcaption", h("span.muted", label), h("strong", measure(value, unit))), plot);
}

/** Shares and scores are cut to the fifths that hold their intervals, so that a fall of a few points shows. */
function range(points, unit) {
  const [low, high] = [Math.min(...points.map((each) => each.low)), Math.max(...points.map((each) => each.high))];
  if (unit !== "share" && unit !== "score") return [0, high || 1];
  const bottom = Math.min(Math.floor(low * 5), 4);
  return [bottom / 5, Math.max(Math.ceil(high * 5), bottom + 1) / 5];
}
