// The forms that register a tool server, and that switch one of its tools on.

import { path, put } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { checkbox, field, select } from "./controls.js";
import { formDialog } from "./dialog.js";
import { principalsEditor } from "./principals.js";
import { notice } from "./states.js";

const KINDS = [["url", "Streamable HTTP"], ["command", "A program on the server (stdio)"]];
const HINTS = {
  url: ["URL", "https://example.com/mcp", "CITEWELL_SOURCES_ALLOW must list a private host."],
  command: ["Command", "", "Its name in CITEWELL_TOOL_COMMANDS. No command line can be given here."],
};
const UNSEEN = /(?![ \n])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}]/gu;

/** With no `server`, it registers one, under a name that is not among those `taken`. */
export function serverForm(server, taken = []) {
  const name = h("input", { required: true, value: server?.name, disabled: Boolean(server), autocomplete: "off" });
  const kind = select(KINDS, server?.command ? "command" : "url", { onchange: fit });
  const trusted = checkbox("Trusted with the documents", { checked: server?.trusted });
  // Trust was given to what answers at the old place.
  const place = h("input", { required: true, value: server?.url ?? server?.command, autocomplete: "off", oninput: () => (trusted.input.checked = false) });
  const headers = h("textarea", { rows: 2, autocomplete: "off", spellcheck: "false", placeholder: '{"Authorization": "Bearer …"}' });
  const [label, hint] = [h("span"), h("small")];
  const kept = server?.has_headers ? "Leave it empty to keep those that are stored." : "They are encrypted, and never shown again.";
  const headersField = field("Headers", headers, `A JSON object. ${kept}`);

  function fit() {
    [label.textContent, place.placeholder, hint.textContent] = HINTS[kind.value];
    headersField.hidden = kind.value !== "url";
  }

  function submit() {
    const named = name.value.trim();
    if (taken.some((each) => each.name === named)) throw new Error(`There is already a server named ${named}.`);
    const given = !headersField.hidden && headers.value.trim() ? parsed(headers.value) : undefined;
    return put(path`tool-servers/${named}`, { [kind.value]: place.value.trim(), headers: given, trusted: trusted.input.checked });
  }

  fit();
  const content = [
    field("Name", name, "Its tools' names begin with it."),
    field("Kind", kind),
    h("label.field", label, place, hint),
    headersField,
    h(".field", trusted.element, h("small", "Its read-only tools are then called without approval, and may be sent any text that the asker can read.")),
  ];
  return formDialog({ title: server ? `Edit “${server.name}”` : "New tool server", content, action: "Save and list tools", submit });
}

export function toolForm(server, tool) {
  const isChanged = tool.state === "changed";
  const users = principalsEditor("Users", tool.users, "Whose questions may use it. Administrators too must be listed.", { everyone: true });
  // What was vouched for was the old definition.
  const readOnly = checkbox("Read-only: it changes nothing", { checked: tool.read_only && !isChanged });
  const claim = tool.definition.annotations?.readOnlyHint ? "The server says that it only reads, which counts for nothing here. " : "";
  const content = [
    isChanged && notice("warn", "Its definition or its server's place has changed since it was approved. It is off until you approve it again."),
    h("div", h("p.label", "What the model is told"), h("p.told", { dir: "auto" }, visible(tool.definition.description ?? "No description."))),
    definition("The whole definition", tool.definition, isChanged),
    isChanged && definition("As it was approved", tool.approved, false),
    users.element,
    h(".field", readOnly.element, h("small", `${claim}Without this mark, each call needs the asker's approval.`)),
  ];
  return formDialog({
    title: `${server.name}.${tool.name}`,
    content,
    action: tool.state === "on" ? "Save" : "Approve",
    submit() {
      const allowed = users.value();
      if (!allowed.length) throw new Error("Add a user or a group.");
      const fields = { fingerprint: tool.fingerprint, users: allowed, read_only: readOnly.input.checked };
      return put(path`tool-servers/${server.name}/tools/${tool.name}`, fields);
    },
  });
}

const definition = (title, value, open) => h("details.fold", { open }, h("summary", title), h("pre", { dir: "ltr" }, visible(JSON.stringify(value, null, 2))));

/** A model reads the characters that a person cannot see. */
const visible = (text) => text.replace(UNSEEN, (each) => `\\u{${each.codePointAt(0).toString(16)}}`);

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    throw new Error("The headers are not JSON.");
  }
}
