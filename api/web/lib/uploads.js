// Sends files to the server a few at a time, and goes on in the background while the person visits other pages.

import { isAbort, path, upload, withQuery } from "./api.js";
import { me } from "./session.js";

// A browser opens six connections to a server; the rest stay free for the page.
const AT_ONCE = 3;
// A batch larger than this lets other people's uploads go first.
const BULK_FILES = 20;
// A file with less than this to go may have reached the server already, so it is let finish.
const CANCELLABLE_BYTES = 8_000_000;
// What systems, editors and Office leave in a folder. ingest/patterns.py has the same list.
const CLUTTER = /\/\.|(^|\/)(~\$[^/]*|~[^/]*\.tmp|(eh)?thumbs\.db|desktop\.ini|\.DS_Store)$|\/(__MACOSX|\$RECYCLE\.BIN|__pycache__|node_modules)\//i;
const UNFINISHED = ["waiting", "sending", "clashing"];

const batches = new Map();

// A page cannot keep a file over a reload. It asks first, and afterwards says which files were lost.
addEventListener("beforeunload", (event) => {
  if ([...batches.values()].some((batch) => batch.in(...UNFINISHED).length)) event.preventDefault();
});
addEventListener("pagehide", () => {
  for (const [key, batch] of batches) {
    // Some browsers have broken the requests off by now.
    const lost = [...batch.in(...UNFINISHED), ...batch.in("refused").filter((item) => item.isCutOff)];
    if (lost.length) sessionStorage.setItem(key, JSON.stringify({ count: lost.length, name: lost[0].name }));
  }
});

/** The uploads to one collection. It fires "progress" as bytes leave, and "settled" after each file. */
export const uploadsTo = (collection) => batchFor(`collection ${collection}`, (item, options) => addFile(collection, item, options));

/** The same for a document's next versions. Each item names the document that it `replaces`, as it was last seen. */
export const replacementsOf = (id) => batchFor(`document ${id}`, replaceFile);

function batchFor(target, send) {
  const key = `citewell.uploads ${me.name} ${target}`;
  if (!batches.has(key)) batches.set(key, new Batch(send, JSON.parse(sessionStorage.getItem(key))));
  sessionStorage.removeItem(key);
  return batches.get(key);
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, value] of Object.entries(fields)) form.append(name, value);
  return form;
}

async function replaceFile({ file, replaces: { id, etag, version } }, options) {
  const stored = await upload(path`documents/${id}/original`, formOf({ file }), { ...options, method: "PUT", etag });
  return stored.version === version ? "same" : "added";
}

/** A document of the same name is replaced only if the item's `onClash` says so. */
async function addFile(collection, item, { bulk, ...options }) {
  const url = withQuery(path`collections/${collection}/documents`, { bulk, replace: item.onClash === "replace" });
  for (let copy = 2; ; copy += 1) {
    const name = item.onClash === "rename" ? item.name.replace(/(?=\.[^./]+$|$)/, ` (${copy})`) : item.name;
    try {
      const { version, status } = await upload(url, formOf({ name, file: item.file }), options);
      item.name = name;
      return { replace: "replaced", rename: "renamed" }[item.onClash] ?? (version === 1 && status === "queued" ? "added" : "same");
    } catch (error) {
      if (error.code !== "exists" || item.onClash !== "rename") throw error;
    }
  }
}

/** Each item's `state` is waiting, sending, sent, refused, cancelled, clashing or skipped. */
class Batch extends EventTarget {
  #items = [];
  #queue = [];
  #sending = new Set();
  #send;
  sent = 0;
  clutter = 0;

  /** `lost` tells of the files that a reload cut off. */
  constructor(send, lost) {
    super();
    this.#send = send;
    this.lost = lost;
  }

  get busy() {
    return this.#sending.size > 0;
  }

  get total() {
    return this.#items.length;
  }

  get isCancellable() {
    return this.#queue.length + this.#farFromSent().length > 0;
  }

  in(...states) {
    return this.#items.filter((item) => states.includes(item.state));
  }

  /** Takes `{ file, name }`s. */
  add(items) {
    if (!this.in(...UNFINISHED).length) this.clear();
    const wanted = items.filter(({ name }) => !CLUTTER.test(name));
    this.clutter += items.length - wanted.length;
    this.#items = this.#items.concat(wanted);
    this.#enqueue(wanted);
  }

  /** Sends the items in this state once more, with these changes. */
  again(state, changes) {
    this.#enqueue(this.in(state).map((item) => Object.assign(item, changes)));
  }

  skipClashing() {
    for (const item of this.in("clashing")) item.state = "skipped";
    this.#next();
  }

  cancel() {
    for (const item of this.#queue.splice(0)) item.state = "cancelled";
    for (const item of this.#farFromSent()) item.request.abort();
    this.#next();
  }

  clear() {
    this.#items = [];
    Object.assign(this, { sent: 0, clutter: 0, lost: null });
    this.#next();
  }

  #farFromSent() {
    return [...this.#sending].filter(({ file, done }) => file.size * (1 - done) > CANCELLABLE_BYTES);
  }

  #enqueue(items) {
    for (const item of items) Object.assign(item, { state: "waiting", done: 0 });
    this.#queue = items.toReversed().concat(this.#queue);
    this.#next();
  }

  #next() {
    while (this.#queue.length && this.#sending.size < AT_ONCE) this.#start(this.#queue.pop());
    this.dispatchEvent(new Event("progress"));
  }

  async #start(item) {
    this.#sending.add(Object.assign(item, { state: "sending", request: new AbortController() }));
    const onProgress = (done) => {
      item.done = done;
      this.dispatchEvent(new Event("progress"));
    };
    try {
      const outcome = await this.#send(item, { bulk: this.total > BULK_FILES, signal: item.request.signal, onProgress });
      Object.assign(item, { state: "sent", done: 1, outcome });
      this.sent += 1;
    } catch (error) {
      item.state = isAbort(error) ? "cancelled" : error.code === "exists" ? "clashing" : "refused";
      Object.assign(item, { message: error.message, isCutOff: error.code === "unreachable" });
    }
    this.#sending.delete(item);
    this.#next();
    this.dispatchEvent(new Event("settled"));
  }
}

export const picked = (files) => [...files].map((file) => ({ file, name: file.webkitRelativePath || file.name }));

/** The files of a drop, with those inside its folders. Call it at once: a drop's items don't outlive its event. */
export async function dropped(transfer) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const found = items.map((item) => {
    const entry = item.webkitGetAsEntry();
    return entry?.isDirectory ? walk(entry) : picked([item.getAsFile()]);
  });
  return (await Promise.all(found)).flat();
}

async function walk(entry) {
  if (entry.isFile) return [{ file: await new Promise(entry.file.bind(entry)), name: entry.fullPath.slice(1) }];
  const reader = entry.createReader();
  const found = [];
  // A reader gives a hundred entries at a time, and then none.
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length; ) {
    found.push(...(await Promise.all(some.map(walk))));
  }
  return found.flat();
}
