// Who is signed in? The cookie is out of a script's reach, so the server is asked.

import { get, path, post, remove, useCsrfToken } from "./api.js";

export const me = { name: "", groups: [], admin: false, scopes: [] };

export const resume = async () => adopt(await get(path`session`));
export const open = async (credentials) => adopt(await post(path`session`, credentials));

export async function signOut() {
  await remove(path`session`);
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
