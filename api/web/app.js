// Which page does each address show, and is anyone signed in to see it?

import { shell } from "./components/shell.js";
import { failure } from "./components/states.js";
import { whenSignedOut } from "./lib/api.js";
import { place, startRouter } from "./lib/router.js";
import { resume } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { askPage } from "./pages/ask.js";
import { collectionPage } from "./pages/collection.js";
import { documentPage } from "./pages/document.js";
import { libraryPage } from "./pages/library.js";
import { searchPage } from "./pages/search.js";
import { signIn } from "./pages/sign-in.js";
import { whyPage } from "./pages/why.js";

const ROUTES = [
  { path: "", section: "ask", page: askPage },
  { path: "ask", section: "ask", page: askPage },
  { path: "conversations/:conversation", section: "ask", page: askPage },
  { path: "answers/:answer", section: "ask", page: askPage },
  { path: "answers/:answer/why", section: "ask", page: whyPage },
  { path: "search", section: "search", page: searchPage },
  { path: "library", section: "library", page: libraryPage },
  { path: "library/:name", section: "library", page: collectionPage },
  { path: "documents/:id", section: "library", page: documentPage },
];

async function start(root) {
  applyTheme();
  const signedIn = await resume();
  if (!signedIn || place().parts[0] === "sign-in") await signIn(root, signedIn);
  // Loading afresh drops all that the last person could see, and keeps the address for the next.
  whenSignedOut(() => location.reload());
  const frame = shell();
  root.replaceChildren(...frame.nodes);
  startRouter([{ path: "sign-in", page: () => location.reload() ?? "" }, ...ROUTES], frame);
}

const root = document.getElementById("app");
start(root).catch((error) => root.replaceChildren(failure(error, () => location.reload())));
