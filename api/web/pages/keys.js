// Keys: a person's own or, for an administrator, anyone's.

import { badge, button, checkbox, field, pageHeader, select, table, when, words } from "../components/controls.js";
import { confirmDanger, formDialog } from "../components/dialog.js";
import { showKey } from "../components/secret.js";
import { empty } from "../components/states.js";
import { get, path, post, remove } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { day } from "../lib/format.js";
import { link, redraw } from "../lib/router.js";
import { mayWrite, me } from "../lib/session.js";

const DAY_SECONDS = 86_400;
const ABOUT = "A key signs in to this app, the API and the citewell command.";
const SCOPES = { read: "Read: search and ask", write: "Write: add, edit and delete", admin: "Admin: act as an administrator" };
const LIVES = [["90", "In 90 days"], ["365", "In a year"], ["", "Never"]];
const GRACES = [["0", "At once"], ["3600", "In an hour"], [String(DAY_SECONDS), "In a day"]];

export async function keysPage({ params: { user }, signal }) {
  const keys = await get(path`keys`, { user, signal });
  const heading = user ? { title: `Keys of ${user}`, back: { href: link`admin/users`, label: "Users" } } : { title: "Your keys" };
  const create = mayWrite() && button("New key", () => handOver(newKey(user)), { kind: "primary", picture: "plus" });
  return h(".page", pageHeader({ ...heading, about: ABOUT }, create), keys.length
    ? table(["Label", "~Scopes", "~Made", "State", ">"], keys.map(row))
    : empty("admin", "No keys", "Make one to use the API."));
}

function row(key) {
  const expired = key.expires_at && new Date(key.expires_at) <= Date.now();
  const ended = (key.revoked_at && "Revoked") || (expired && "Expired");
  const act = (verb, action) => button(verb, action, { kind: "quiet", "aria-label": `${verb} ${key.label}` });
  return [
    h("span.name", words(key.label)),
    key.scopes.join(", "),
    when(key.created_at),
    ended ? badge("plain", ended) : badge("good", key.expires_at ? `Until ${day(key.expires_at)}` : "Active"),
    !ended && mayWrite() && [act("Rotate", () => handOver(rotate(key))), act("Revoke", async () => (await revoke(key)) && redraw())],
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
  const offered = me.scopes.filter((scope) => scope !== "admin" || me.admin);
  const scopes = offered.map((scope) => checkbox(SCOPES[scope], { value: scope, checked: scope !== "admin" }));
  const life = select(LIVES, LIVES[0][0]);
  return formDialog({
    title: "New key",
    content: [field("Label", label), h("fieldset.field", h("legend", "Scopes"), scopes.map((each) => each.element)), field("Expires", life)],
    action: "Create",
    submit: () => post(path`keys`, {
      user,
      label: label.value.trim(),
      scopes: scopes.filter(({ input }) => input.checked).map(({ input }) => input.value),
      expires_at: life.value ? new Date(Date.now() + life.value * DAY_SECONDS * 1000) : null,
    }),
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

function revoke({ id, label }) {
  const text = `“${label}” stops working at once, and browsers that signed in with it are signed out.`;
  return confirmDanger("Revoke this key?", text, "Revoke", () => remove(path`keys/${id}`));
}
