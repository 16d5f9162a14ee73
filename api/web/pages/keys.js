// Keys: a person's own or, for an administrator, anyone's.

import { accountTabs } from "../components/admin-frame.js";
import { badge, button, checkbox, field, pageHeader, select, table, when, words } from "../components/controls.js";
import { confirmDanger, formDialog } from "../components/dialog.js";
import { keyFields } from "../components/key-fields.js";
import { showKey } from "../components/secret.js";
import { empty } from "../components/states.js";
import { get, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { count, day } from "../lib/format.js";
import { link, redraw } from "../lib/router.js";
import { mayWrite, me } from "../lib/session.js";

const DAY_SECONDS = 86_400;
const ABOUT = "A key signs in to this app, the API and the citewell command.";
const STATES = { revoked: ["plain", "Revoked"], expired: ["plain", "Expired"], suspended: ["warn", "User disabled"] };
const GRACES = [["0", "At once"], ["3600", "In an hour"], [String(DAY_SECONDS), "In a day"]];

export async function keysPage({ params: { user }, signal }) {
  const keys = await get(path`keys`, { user, signal });
  const heading = user ? { title: `Keys of ${user}`, back: { href: link`admin/users`, label: "Users" } } : { title: "Your keys" };
  const create = mayWrite() && button("New key", () => handOver(newKey(user)), { kind: "primary", picture: "plus" });
  return h(".page", pageHeader({ ...heading, about: ABOUT }, create), !user && accountTabs("Keys"), keys.length
    ? table(["Label", "~Scopes", "~Made", "State", ">"], keys.map(row))
    : empty("admin", "No keys", "Make one to use the API."));
}

function row(key) {
  const active = key.state === "active";
  const act = (verb, action) => button(verb, action, { kind: "quiet", "aria-label": `${verb} ${key.label}` });
  return [
    h("span.name", words(key.label)),
    key.trusted ? "read, as anyone" : key.scopes.join(", "),
    when(key.created_at),
    active ? badge("good", key.expires_at ? `Until ${day(key.expires_at)}` : "Active") : badge(...STATES[key.state]),
    mayWrite() && [
      active && act("Rotate", () => handOver(rotate(key))),
      (active || key.state === "suspended") && act("Revoke", async () => (await revoke(key)) && redraw()),
    ],
  ];
}

async function handOver(dialog) {
  const made = await dialog;
  if (!made) return;
  await showKey(`The key “${made.label}”`, made.key);
  redraw();
}

function newKey(user) {
  const label = h("input", { required: true, maxlength: 200, placeholder: "nightly import", autocomplete: "off" });
  const { content, values } = keyFields("Scopes", "Expires");
  const trusted = me.admin && checkbox("Trusted: a chat front end that reads as any user that it names", {
    onchange: ({ target }) => (content[0].disabled = target.checked),
  });
  const trust = () => trusted && trusted.input.checked && { trusted: true, scopes: ["read"] };
  return formDialog({
    title: "New key",
    content: [field("Label", label), content, trusted?.element],
    action: "Create",
    submit: () => post(path`keys`, { user, label: label.value.trim(), ...values(), ...trust() }),
  });
}

function rotate({ id, label }) {
  const grace = select(GRACES, "3600");
  return formDialog({
    title: `Rotate “${label}”`,
    content: field("The old key stops working", grace, "Browsers that signed in with it are then signed out."),
    action: "Make the new key",
    submit: () => post(path`keys/${id}/rotate`, { grace_seconds: Number(grace.value) }),
  });
}

function revoke({ id, label, descendants }) {
  const made = descendants ? ` It takes with it the ${count(descendants, "key")} made with it, other users' included.` : "";
  const text = `“${label}” stops working at once, and browsers that signed in with it are signed out.${made}`;
  return confirmDanger("Revoke this key?", text, "Revoke", () => remove(path`keys/${id}`));
}
