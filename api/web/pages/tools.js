// Tools: the outside MCP servers, and who may use each of their tools.

import { adminFrame } from "../components/admin-frame.js";
import { badge, button, when, words } from "../components/controls.js";
import { confirmDanger } from "../components/dialog.js";
import { empty, notice } from "../components/states.js";
import { serverForm, toolForm } from "../components/tool-forms.js";
import { get, path, post, remove } from "../lib/api.js";
import { h, refill } from "../lib/dom.js";

const STATES = {
  on: ["good", "On"],
  off: ["plain", "Off"],
  changed: ["warn", "Changed, so off"],
  gone: ["plain", "No longer listed"],
  unusable: ["bad", "Unusable"],
};

export async function toolsPage({ signal }) {
  const body = h(".stack");
  let servers;

  async function refresh() {
    servers = await get(path`tool-servers`, { signal });
    refill(body, servers.length
      ? h("ul.stack", servers.map((server) => card(server, act)))
      : empty("link", "No tool servers", "An MCP server lets the agent look things up in another system, and act there once the asker approves."));
  }

  const act = (verb, key, action, options) =>
    button(verb, () => action().then(refresh), { "data-key": `${verb} ${key}`, ...options });
  await refresh();
  return adminFrame("Tools", act("New tool server", "", () => serverForm(null, servers), { kind: "primary", picture: "plus" }), body);
}

function card(server, act) {
  const { name, url, command, trusted, error, listed_at: listed, tools } = server;
  const route = path`tool-servers/${name}`;
  const forget = () => confirmDanger(`Delete “${name}”?`, "Its tools are switched off for everyone, and its headers are forgotten.", "Delete", () => remove(route));
  return h(
    "li.card.stack",
    h(".row.spread", h("h2", words(name)), trusted ? badge("busy", "Trusted with the documents") : badge("plain", "Not trusted with the documents")),
    h("p.muted.small", words(url ?? `The command ${command}`), listed && [" · listed ", when(listed)]),
    error && notice("bad", error),
    tools.length > 0 && h("ul.tools", tools.map((tool) => row(server, tool, act))),
    h(".row", act("List again", name, () => post(`${route}/refresh`)), act("Edit", name, () => serverForm(server)), act("Delete", name, forget)),
  );
}

function row(server, tool, act) {
  const { name, state, definition, problem, approved, users } = tool;
  const [key, small] = [`${server.name}.${name}`, { kind: "small" }];
  return h(
    "li",
    h(
      "div",
      h(".row", h("code", words(name)), badge(...STATES[state]), state === "on" && badge("plain", tool.read_only ? "Read-only" : "Action")),
      h("p.muted.about", { dir: "auto" }, problem ?? definition.description),
      approved && h("p.muted", "For ", words(users.join(", ") || "no one")),
    ),
    h(
      ".row",
      !["gone", "unusable"].includes(state) && act(state === "on" ? "Change" : "Review", key, () => toolForm(server, tool), small),
      approved && act("Switch off", key, () => remove(path`tool-servers/${server.name}/tools/${name}`), small),
    ),
  );
}
