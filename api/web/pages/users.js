// Users and groups. A group exists for as long as someone is in it.

import { adminFrame } from "../components/admin-frame.js";
import { badge, button, checkbox, field, table, words } from "../components/controls.js";
import { formDialog } from "../components/dialog.js";
import { keyFields } from "../components/key-fields.js";
import { showKey } from "../components/secret.js";
import { empty } from "../components/states.js";
import { get, patch, path, post } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { count, number } from "../lib/format.js";
import { link, redraw, remember } from "../lib/router.js";

const USERS_SHOWN = 200;

export async function usersPage({ query, signal }) {
  const users = await get(path`users`, { signal });
  const list = h(".stack");
  const finder = h("input", { type: "search", value: query.get("find"), placeholder: "Find by name or group", "aria-label": "Find by name or group", oninput: find });

  function find() {
    remember(link`admin/users`, { find: finder.value });
    draw();
  }

  function draw() {
    const wanted = finder.value.trim().toLowerCase();
    const found = users.filter(({ name, groups }) => [name, ...groups].some((each) => each.toLowerCase().includes(wanted)));
    fill(
      list,
      found.length ? table(["Name", "Groups", ">"], found.slice(0, USERS_SHOWN).map(row)) : empty("users", "No one matches", "Try another name."),
      found.length > USERS_SHOWN && h("p.muted.small", `The first ${USERS_SHOWN} of ${count(found.length, "user")}.`),
    );
  }

  draw();
  return adminFrame("Users", button("New user", newUser, { kind: "primary", picture: "plus" }), h(".row", finder), list);
}

export async function groupsPage({ signal }) {
  const groups = await get(path`groups`, { signal });
  const users = h("a.button", { href: link`admin/users` }, "Go to Users");
  return adminFrame("Groups", null, groups.length
    ? table(["Group", "Members"], groups.map(({ name, members }) => [h("span.name", words(name)), labels(members)]))
    : empty("users", "No groups yet", "Put a user in a group to make it. Then share a collection with all its members at once.", users));
}

const labels = (names) => h(".row", names.map((name) => badge("plain", name)));

function row(user) {
  return [
    h(
      ".row",
      h("span.name", words(user.name)),
      user.admin && badge("good", "Administrator"),
      user.external && badge("busy", "Single sign-on"),
      user.disabled && badge("bad", "Disabled"),
      user.daily_tokens !== null && badge("plain", `${number(user.daily_tokens)} tokens a day`),
    ),
    labels(user.groups),
    [
      h("a.button.quiet", { href: link`keys/${user.name}`, "aria-label": `Keys of ${user.name}` }, "Keys"),
      button("Edit", async () => (await editUser(user)) && redraw(), { kind: "quiet", "aria-label": `Edit ${user.name}` }),
    ],
  ];
}

async function newUser() {
  const name = h("input", { required: true, autocomplete: "off" });
  const { content, role, values } = standing({ groups: [] });
  const key = keyFields("Their first key", "It expires");
  role.addEventListener("change", () => (key.admin.checked = role.checked));
  const made = await formDialog({
    title: "New user",
    content: [field("Name", name), content, key.content],
    action: "Create",
    submit: () => post(path`users`, { name: name.value.trim(), ...values(), ...key.values() }),
  });
  if (!made) return;
  await showKey(`The key of ${made.name}`, made.key);
  redraw();
}

function editUser(user) {
  const { content, values } = standing(user);
  const disabled = checkbox("Disabled: their keys and sessions stop working", { checked: user.disabled });
  const budget = h("input", { type: "number", min: 0, step: 1, value: user.daily_tokens });
  const tokens = () => (budget.value === "" ? null : budget.valueAsNumber);
  return formDialog({
    title: `Edit ${user.name}`,
    content: [content, disabled.element, field("Daily token budget", budget, "Empty leaves it to the server's setting, which by default is no limit.")],
    action: "Save",
    submit: () => patch(path`users/${user.name}`, { ...values(), disabled: disabled.input.checked, daily_tokens: tokens() }, user.etag),
  });
}

/** The fields for a user's groups and role. */
function standing({ groups, admin, provided_groups: provided = [] }) {
  const before = groups.filter((name) => !provided.includes(name)).map((name) => (name.includes(",") ? `"${name}"` : name)).join(", ");
  const names = h("input", { value: before, autocomplete: "off" });
  const role = checkbox("Administrator: reads everything, and manages users", { checked: admin });
  const typed = () => [...names.value.matchAll(/\s*"([^"]*)"|[^,]+/g)].map(([plain, quoted]) => (quoted ?? plain).trim()).filter(Boolean);
  const beside = provided.length ? ` The identity provider adds: ${provided.join(", ")}.` : "";
  return {
    content: [field("Groups", names, `Separate them with commas.${beside}`), role.element],
    role: role.input,
    values: () => ({ admin: role.input.checked, groups: names.value === before ? null : typed() }),
  };
}
