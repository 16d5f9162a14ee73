// The person who is signed in. The cookie is out of a script's reach, so the server is asked.

import { get, path, post, remove, useCsrfToken, whenTokenIsStale } from "./api.js";

export const me = { name: "", groups: [], admin: false, scopes: [] };

// All of a browser's tabs share one cookie, so each tells the others when it signs in or out.
const tabs = new BroadcastChannel("citewell.session");

export const resume = async () => adopt(await get(path`session`));
export const open = async (credentials) => adopt(await post(path`session`, credentials));
export const tellOtherTabs = () => tabs.postMessage(null);

/** Goes on with the cookie's new session if that is the same person's with the same rights, and else loads afresh. */
async function keepUp() {
  const session = await get(path`session`);
  const isSame = ["name", "admin", "scopes"].every((field) => String(session?.[field]) === String(me[field]));
  if (isSame) adopt(session);
  else if (session || me.name) location.reload();
  return isSame;
}

whenTokenIsStale(keepUp);
// Where the server cannot be asked just now, the next change finds the token stale.
tabs.addEventListener("message", () => keepUp().catch(() => {}));

export async function signOut() {
  await remove(path`session`);
  tellOtherTabs();
  history.replaceState(null, "", "#/");
  location.reload();
}

export const mayWrite = (collection) => me.scopes.includes("write") && collection?.role !== "reader";

function adopt(session) {
  if (!session) return false;
  const { csrf_token: token, ...user } = session;
  useCsrfToken(token);
  Object.assign(me, user);
  return true;
}
