// The dialogs that change a suite: its schedule and its thresholds.

import { get, path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { measure } from "../lib/format.js";
import { button, checkbox, field, iconButton, select } from "./controls.js";
import { formDialog } from "./dialog.js";
import { clock } from "./runs.js";

// How a unit is typed: shares in percent, and the rest as they are stored.
const UNITS = { share: { scale: 100, max: 100, sign: "%" }, score: { scale: 1, max: 1, sign: "" }, seconds: { scale: 1, sign: "s" }, count: { scale: 1, sign: "" } };

const save = ({ collection, name, kind }, fields) => put(path`collections/${collection}/suites/${name}`, { kind, ...fields });
const bound = ({ better }) => (better === "higher" ? "at least" : "at most");
const tidy = (value) => Number(value.toPrecision(12));

/** A threshold is named `METRIC`, or `ARM:METRIC`. */
function target(name, metrics) {
  const [, arm, own] = name.match(/^(?:(.*):)?(.*)$/);
  const metric = metrics.find((each) => each.name === own);
  return { ...metric, name, label: arm ? `${metric.label} (${arm})` : metric.label };
}

export function thresholdsInWords({ thresholds }, metrics) {
  return Object.entries(thresholds).map(([name, limit]) => {
    const metric = target(name, metrics);
    return `${metric.label}: ${bound(metric)} ${measure(limit, metric.unit)}`;
  });
}

export const metricsOf = ({ id }, signal) => get(path`suites/${id}/metrics`, { signal });

export function editSchedule(suite) {
  const { nightly } = suite;
  const enabled = checkbox("Run every night", { checked: nightly !== null });
  // Whoever sets a time means the suite to run at it.
  const oninput = () => (enabled.input.checked = true);
  const time = h("input", { type: "time", required: true, value: nightly ? clock(nightly) : "02:00", oninput });
  const zone = h("input", { required: true, value: nightly?.timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone, oninput });
  return formDialog({
    title: "Schedule",
    content: [enabled.element, field("Time", time), field("Time zone", zone, "An IANA name, such as Europe/Berlin.")],
    action: "Save",
    submit() {
      if (!enabled.input.checked && !nightly) throw new Error("Tick “Run every night” to have the suite run at this time.");
      const [hour, minute] = time.value.split(":").map(Number);
      return save(suite, { nightly: enabled.input.checked ? { hour, minute, timezone: zone.value.trim() } : null });
    },
  });
}

export function editThresholds(suite, metrics) {
  const targets = [...new Set([...metrics.map(({ name }) => name), ...Object.keys(suite.thresholds)])].map((name) => target(name, metrics));
  const rows = new Set();
  const list = h(".stack");

  function add(name, limit) {
    const row = thresholdRow(targets, name, limit, () => rows.delete(row) && row.element.remove());
    rows.add(row);
    list.append(row.element);
  }

  const unused = () => targets.find(({ name }) => ![...rows].some((row) => row.value()[0] === name))?.name;
  for (const [name, limit] of Object.entries(suite.thresholds)) add(name, limit);
  if (!rows.size) add(unused());
  return formDialog({
    title: "Thresholds",
    content: [
      h("p.muted.small", "A run fails if it misses one of these, or if none of its cases measures it."),
      list,
      h(".row", button("Add a threshold", () => add(unused()), { kind: "small", picture: "plus" })),
    ],
    action: "Save",
    submit() {
      const thresholds = Object.fromEntries([...rows].map((row) => row.value()));
      if (Object.keys(thresholds).length < rows.size) throw new Error("A metric can have only one threshold.");
      return save(suite, { thresholds });
    },
  });
}

function thresholdRow(targets, name, limit, remove) {
  const chooser = select(targets.map((each) => [each.name, each.label]), name, { "aria-label": "Metric", onchange: describe });
  const input = h("input", { type: "number", required: true, min: 0, step: "any", "aria-label": "Limit" });
  const [before, after] = [h("span.muted.small"), h("span.muted.small")];
  const metric = () => targets.find((each) => each.name === chooser.value);
  const unit = () => UNITS[metric().unit];

  function describe() {
    [before.textContent, after.textContent, input.max] = [bound(metric()), unit().sign, unit().max ?? ""];
  }

  describe();
  if (limit != null) input.value = tidy(limit * unit().scale);
  return {
    element: h(".threshold", chooser, before, input, after, iconButton("close", "Remove this threshold", remove)),
    value: () => [chooser.value, tidy(Number(input.value) / unit().scale)],
  };
}
