// Databases: which are attached to which collections, and who may read what of them.

import { adminFrame } from "../components/admin-frame.js";
import { button, facts, table, words } from "../components/controls.js";
import { databaseForm, databasePath } from "../components/database-form.js";
import { confirmDanger, formDialog } from "../components/dialog.js";
import { empty, toast } from "../components/states.js";
import { get, path, post, remove } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";
import { link } from "../lib/router.js";

export async function databasesPage({ signal }) {
  const body = h(".stack");
  let databases;

  async function refresh() {
    databases = await get(path`admin/databases`, { signal });
    refill(body, databases.length
      ? h("ul.stack", databases.map((database) => card(database, andRefresh)))
      : empty("link", "No databases", "Attach Postgres or SQLite to a collection, and the agent can answer from its tables."));
  }

  const andRefresh = (action) => async () => (await action()) && refresh();
  await refresh();
  const attach = button("Attach a database", andRefresh(() => databaseForm(null, databases)), { kind: "primary", picture: "plus" });
  return adminFrame("Databases", attach, body);
}

function card(database, andRefresh) {
  const { collection, name, location, readers, tables, columns, row_rules: rules, exempt } = database;
  const act = (verb, action) => button(verb, andRefresh(() => action(database)), { "data-key": `${verb} ${databasePath(database)}` });
  const limits = [...new Set([...Object.keys(rules), ...Object.keys(columns)])].map((each) => [
    words(each),
    Object.hasOwn(rules, each) ? h("code", rules[each]) : "All",
    Object.hasOwn(columns, each) ? words(columns[each].join(", ")) : "All",
  ]);
  return h(
    "li.card.stack",
    h("h2", words(name)),
    h("p.muted.small", words(location)),
    facts([
      ["Collection", h("a", { href: link`library/${collection}` }, words(collection))],
      ["Readers", readers === null ? "All of the collection's" : readers.join(", ") || "Administrators only"],
      ["Tables", tables === null ? "All that its account can read" : tables.join(", ") || "None"],
      ["Exempt from row rules", exempt.join(", ")],
    ]),
    limits.length > 0 && table(["Table", "Rows", "Columns"], limits),
    h(".row", act("Test", test), act("Edit", databaseForm), act("Detach", detach)),
  );
}

async function test(database) {
  const { tables, error } = await post(`${databasePath(database)}/test`);
  if (error) return void toast(error.message, "bad");
  const content = table(["Table", "Columns"], Object.entries(tables).map(([name, columns]) => [words(name), words(columns.join(", "))]));
  return formDialog({ title: `“${database.name}” works`, content, cancel: "Done" });
}

function detach(database) {
  const text = "Its rows are purged from stored answers. Nothing changes in the database itself.";
  return confirmDanger(`Detach “${database.name}”?`, text, "Detach", () => remove(databasePath(database)));
}
