// The form that attaches or changes a database.

import { get, path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { checkbox, field, select } from "./controls.js";
import { formDialog } from "./dialog.js";
import { principalsEditor } from "./principals.js";

const ALLOW = "Or sqlite:////srv/shop.db. CITEWELL_SOURCES_ALLOW must list a folder or a private host. Use an account that can only read.";

export const databasePath = ({ collection, name }) => path`collections/${collection}/databases/${name}`;

const commaSeparated = (text) => text.split(",").map((each) => each.trim()).filter(Boolean);

/** With no `database`, it attaches one, under a name that is not among those `taken`. */
export async function databaseForm(database, taken = []) {
  const names = database ? [database.collection] : (await get(path`collections`)).map(({ name }) => name);
  if (!names.length) throw new Error("Make a collection in the Library first.");
  const collection = select(names.map((name) => [name, name]), names[0], { disabled: Boolean(database) });
  const name = h("input", { required: true, value: database?.name, disabled: Boolean(database), autocomplete: "off" });
  const url = h("input", {
    required: !database, placeholder: database?.location ?? "postgresql://user:password@host/shop", autocomplete: "off", spellcheck: "false",
  });
  const tables = h("input", { value: database?.tables?.join(", "), autocomplete: "off" });
  const rules = pairsEditor("Row rules", database?.row_rules, "orders: customer = :user");
  const columns = pairsEditor("Columns", database?.columns, "customers: id, name, city", commaSeparated);
  const notes = pairsEditor("Notes", database?.notes, "orders.amount: in euros, without tax");
  const exempt = principalsEditor("Exempt", database?.exempt ?? [], "No row rule binds them. Rules bind administrators too.");
  const readers = principalsEditor("Readers", database?.readers ?? [], "With none, only administrators may query it.");
  const fit = () => (readers.element.hidden = all.input.checked);
  const all = checkbox("All of the collection's readers may query it", { checked: database?.readers === null, onchange: fit });

  function submit() {
    const place = { collection: collection.value, name: name.value.trim() };
    if (taken.some((each) => each.collection === place.collection && each.name === place.name)) {
      throw new Error(`${place.collection} already has a database named ${place.name}.`);
    }
    return put(databasePath(place), {
      url: url.value.trim() || undefined,
      // An empty list, which only the API can set, must not turn into all of them.
      tables: tables.value === tables.defaultValue ? undefined : tables.value.trim() ? commaSeparated(tables.value) : null,
      row_rules: rules.value(),
      columns: columns.value(),
      notes: notes.value(),
      exempt: exempt.value(),
      readers: all.input.checked ? null : readers.value(),
    });
  }

  fit();
  const content = [
    field("Collection", collection),
    field("Name", name),
    field("URL", url, database ? "Leave it empty to keep the one that is stored." : ALLOW),
    field("Tables", tables, "With commas. With none, all that the account can read."),
    all.element,
    readers.element,
    rules.field("A table and a SQL condition to a line. It may use :user and IN (:groups)."),
    exempt.element,
    columns.field("A table and the only columns that may be read, to a line."),
    notes.field("What a table or a column means, for the model."),
  ];
  return formDialog({ title: database ? `Edit “${database.name}”` : "Attach a database", content, action: "Test and save", submit });
}

/** Lines of `name: text`. `value()` is undefined while they are untouched, so that what is stored stays exactly. */
function pairsEditor(label, pairs, placeholder, read = (text) => text) {
  const lines = Object.entries(pairs ?? {}).map(([name, value]) => `${name}: ${[value].flat().join(", ").replace(/\s*\n\s*/g, " ")}`);
  const area = h("textarea", { rows: 2, placeholder, spellcheck: "false" }, lines.join("\n"));

  function value() {
    if (area.value === area.defaultValue) return undefined;
    const found = new Map();
    for (const line of area.value.split("\n").filter((each) => each.trim())) {
      const [, name, text] = line.match(/^\s*([^:]+?)\s*:\s*(\S.*?)\s*$/) ?? [];
      if (!name) throw new Error(`${label}: write each line like “${placeholder}”.`);
      if (found.has(name)) throw new Error(`${label}: ${name} has two lines.`);
      found.set(name, read(text));
    }
    return Object.fromEntries(found);
  }

  return { value, field: (hint) => field(label, area, hint) };
}
