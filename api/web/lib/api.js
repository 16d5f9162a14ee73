// How the page talks to the API: JSON, streams of events and uploads, all failing with an ApiError.

import { parseJson } from "./json.js";

const UNREACHABLE = "Citewell cannot be reached. Check your connection, and that the server is running.";
// What a proxy answers by itself, in place of one of Citewell's errors.
const FROM_A_PROXY = { 413: "That is larger than the proxy in front of Citewell allows.", 502: UNREACHABLE, 503: UNREACHABLE, 504: "Citewell did not answer in time." };

let csrfToken = "";
let onSignedOut = () => {};
let renewToken = async () => false;

export class ApiError extends Error {
  constructor(status, { code, message }) {
    super(message);
    Object.assign(this, { status, code });
  }
}

export const useCsrfToken = (token) => (csrfToken = token);
export const whenSignedOut = (callback) => (onSignedOut = callback);
/** `callback` fetches the session's token anew, and tells whether the same person is still signed in. */
export const whenTokenIsStale = (callback) => (renewToken = callback);
export const isAbort = (error) => error.name === "AbortError";

/** path`documents/${id}` escapes what it is given. It is relative, so the app works under a proxy's prefix. */
export function path(strings, ...values) {
  // A browser would resolve these before it sent the path, and so ask for something else.
  const unsendable = values.find((value) => /^\.{0,2}$/.test(value));
  if (unsendable !== undefined) throw new Error(unsendable ? `“${unsendable}” cannot be a name.` : "The name is blank.");
  return `api/${String.raw({ raw: strings }, ...values.map(encodeURIComponent))}`;
}

export function withQuery(url, query) {
  const given = Object.entries(query).flatMap(([name, value]) => [value].flat().map((each) => [name, each]));
  const pairs = given.filter(([, value]) => value != null && value !== "");
  return pairs.length ? `${url}?${new URLSearchParams(pairs)}` : url;
}

export const get = (url, { signal, ...query } = {}) => json("GET", withQuery(url, query), undefined, signal);
// With the `etag` of what the page shows, a write is refused if someone has changed that since.
export const post = (url, body, signal, etag) => json("POST", url, body, signal, etag);
export const put = (url, body, etag) => json("PUT", url, body, undefined, etag);
export const patch = (url, body, etag) => json("PATCH", url, body, undefined, etag);
export const remove = (url, etag) => json("DELETE", url, undefined, undefined, etag);

/** Yields `[name, data]` for each server-sent event. EventSource cannot post a body. */
export async function* events(url, body, signal) {
  const response = await send("POST", url, body, signal);
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let part; !(part = await reader.read().catch(unreachable)).done; ) {
    const blocks = (unfinished + part.value).split("\n\n");
    unfinished = blocks.pop();
    for (const block of blocks) {
      const [, name, data] = block.match(/^event: (.*)\ndata: (.*)$/) ?? [];
      if (name === "error") throw new ApiError(500, JSON.parse(data).error);
      if (name) yield [name, parseJson(data)];
    }
  }
}

/** Sends a form, telling what fraction of it has been sent, which fetch cannot. */
export function upload(url, form, { method = "POST", etag, signal, onProgress = () => {} }) {
  return withFreshToken(() => new Promise((resolve, reject) => {
    const request = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    signal?.addEventListener("abort", () => request.abort());
    request.onabort = () => reject(signal?.reason ?? new ApiError(0, { code: "unreachable", message: UNREACHABLE }));
    request.upload.onprogress = ({ loaded, total }) => onProgress(loaded / total);
    request.onerror = () => reject(new ApiError(0, { code: "unreachable", message: UNREACHABLE }));
    request.onload = () => {
      if (request.status < 300) resolve(request.response);
      else reject(refusal(request.status, request.response));
    };
    request.open(method, url);
    if (etag) request.setRequestHeader("If-Match", etag);
    request.setRequestHeader("X-CSRF-Token", csrfToken);
    request.send(form);
  }));
}

async function json(method, url, body, signal, etag) {
  const response = await send(method, url, body, signal, etag);
  return response.status === 204 ? null : parseJson(await response.text().catch(unreachable));
}

function send(method, url, body, signal, etag) {
  return withFreshToken(async () => {
    const headers = { "X-CSRF-Token": csrfToken, ...(body && { "Content-Type": "application/json" }), ...(etag && { "If-Match": etag }) };
    const options = { method, headers, signal, body: body && JSON.stringify(body), cache: "no-store" };
    const response = await fetch(url, options).catch(unreachable);
    if (!response.ok) throw refusal(response.status, await response.json().catch(() => null));
    return response;
  });
}

/** Signing in again in another tab makes a new session. The request that it had refused changed nothing. */
async function withFreshToken(attempt) {
  try {
    return await attempt();
  } catch (error) {
    if (error.code === "csrf" && (await renewToken())) return attempt();
    throw error;
  }
}

function unreachable(error) {
  throw isAbort(error) ? error : new ApiError(0, { code: "unreachable", message: UNREACHABLE });
}

function refusal(status, body) {
  if (status === 401) onSignedOut();
  return new ApiError(status, body?.error ?? { code: "http", message: FROM_A_PROXY[status] ?? `The server answered ${status}.` });
}
