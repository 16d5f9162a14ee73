// Turns rows of key, test and values into a filter in the API's grammar.

import { h } from "../lib/dom.js";
import { LongNumber, parseJson } from "../lib/json.js";
import { button, iconButton, select } from "./controls.js";

const TESTS = [
  ["eq", "is"], ["ne", "is not"], ["gt", "is above"], ["gte", "is at least"],
  ["lt", "is below"], ["lte", "is at most"], ["in", "is one of"], ["nin", "is none of"],
];
const [NAME, UPLOADED_AT] = ["$name", "$uploaded_at"];
const HINT = 'Numbers and true or false are read as such; write "2026" for text.';
const LOCAL_TIME = /^(\d{4})(?:-(\d\d)(?:-(\d\d)(?:[T ]\d\d:\d\d(?::\d\d)?)?)?)?$/;

const takesList = (test) => test.endsWith("in");

/** `rows` are `[key, test, ...values]`s as typed. All of them must hold. */
export function filterEditor(rows = []) {
  const list = h(".filters");
  const keys = new Set();
  const suggestions = h("datalist", { id: "filter-keys" });

  function addRow([key, test, ...given]) {
    // Each value has a box of its own, so that no character in one has a meaning.
    const box = (value) => h("input", { value, "aria-label": "Value", title: HINT });
    const name = h("input", { value: key, list: "filter-keys", placeholder: "Metadata key", "aria-label": "Metadata key" });
    const kind = select(TESTS, test, { "aria-label": "Test" });
    const values = h(".filter-values", given.map(box));
    const row = h(".filter", { oninput: arrange }, name, kind, values, iconButton("close", "Remove this filter", () => {
      row.remove();
      add.focus();
      list.dispatchEvent(new Event("change", { bubbles: true }));
    }));

    function arrange() {
      if (takesList(kind.value) && values.lastChild.value) values.append(box(""));
      for (const [at, each] of [...values.children].entries()) {
        each.hidden = at > 0 && !takesList(kind.value);
        each.placeholder = at > 0 ? "or another" : name.value.trim() === UPLOADED_AT ? "YYYY-MM-DD" : "Value";
      }
    }

    arrange();
    list.append(row);
    return row;
  }

  function suggest(names) {
    for (const name of names) if (!keys.has(name) && keys.add(name)) suggestions.append(h("option", { value: name }));
  }

  function typed() {
    const all = [...list.children].map((row) => [...row.querySelectorAll("input:not([hidden]), select")].map((each) => each.value.trim()));
    return all.filter(([key]) => key).map((row) => row.filter(Boolean)).filter((row) => row.length > 2);
  }

  function filter() {
    const filters = typed().map(comparison);
    return filters.length ? { type: "and", filters } : null;
  }

  const add = button("Filter", () => addRow(["", "eq", ""]).firstChild.focus(), { kind: "quiet", picture: "filter" });
  rows.forEach(addRow);
  suggest([NAME, UPLOADED_AT]);
  return { element: [list, suggestions], add, typed, filter, suggest };
}

/** The rows that give this filter, or null if none do, as with an `or`. */
export function rowsOf(filter) {
  const tests = filter?.type === "and" ? filter.filters : [filter].filter(Boolean);
  const rows = tests.map(({ key, type, value }) => {
    const gives = (each) => (text) => text.trim() && JSON.stringify(valueOf(key, text.trim())) === JSON.stringify(each);
    const write = (each) => [String(each), String(each).slice(0, -"+00:00".length), JSON.stringify(each)].find(gives(each));
    return TESTS.some(([known]) => known === type) && [key, type, ...[value].flat().map(write)];
  });
  return rows.every((row) => row.length > 2 && row.every(Boolean)) ? rows : null;
}

function comparison([key, type, ...texts]) {
  const values = texts.map((text) => valueOf(key, text));
  return { type, key, value: takesList(type) ? values : values[0] };
}

function valueOf(key, text) {
  if (key === NAME) return text;
  if (key === UPLOADED_AT && LOCAL_TIME.test(text)) return text + zoneOn(text);
  try {
    const value = parseJson(text);
    return typeof value === "object" && !(value instanceof LongNumber) ? text : value;
  } catch {
    return text;
  }
}

/** A person means their own day, where the server would take a bare date as one in UTC. */
function zoneOn(text) {
  const [, year, month = 1, day = 1] = text.match(LOCAL_TIME);
  const minutes = -new Date(year, month - 1, day, 12).getTimezoneOffset();
  const two = (value) => String(Math.floor(value)).padStart(2, "0");
  return `${minutes < 0 ? "-" : "+"}${two(Math.abs(minutes) / 60)}:${two(Math.abs(minutes) % 60)}`;
}
