// Which page does each address show, and is anyone signed in to see it?

import { shell } from "./components/shell.js";
import { failure } from "./components/states.js";
import { whenSignedOut } from "./lib/api.js";
import { place, startRouter } from "./lib/router.js";
import { resume, tellOtherTabs } from "./lib/session.js";
import { applyTheme } from "./lib/theme.js";
import { askPage } from "./pages/ask.js";
import { auditPage } from "./pages/audit.js";
import { casesPage } from "./pages/cases.js";
import { collectionPage } from "./pages/collection.js";
import { comparisonPage } from "./pages/comparison.js";
import { databasesPage } from "./pages/databases.js";
import { documentPage } from "./pages/document.js";
import { healthPage } from "./pages/health.js";
import { keysPage } from "./pages/keys.js";
import { libraryPage } from "./pages/library.js";
import { qualityPage } from "./pages/quality.js";
import { reviewPage } from "./pages/review.js";
import { runPage } from "./pages/run.js";
import { searchPage } from "./pages/search.js";
import { returnToWanted, signIn } from "./pages/sign-in.js";
import { sourcesPage } from "./pages/sources.js";
import { suitePage } from "./pages/suite.js";
import { toolsPage } from "./pages/tools.js";
import { everyonesUsagePage, usagePage } from "./pages/usage.js";
import { groupsPage, usersPage } from "./pages/users.js";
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
  { path: "library/:name/review", section: "library", page: reviewPage },
  { path: "documents/:id", section: "library", page: documentPage },
  { path: "quality", section: "quality", page: qualityPage },
  { path: "quality/:id", section: "quality", page: suitePage },
  { path: "quality/:id/cases", section: "quality", page: casesPage },
  { path: "runs/:id", section: "quality", page: runPage },
  { path: "runs/:id/against/:other", section: "quality", page: comparisonPage },
  { path: "admin", section: "admin", page: healthPage },
  { path: "admin/sources", section: "admin", page: sourcesPage },
  { path: "admin/databases", section: "admin", page: databasesPage },
  { path: "admin/tools", section: "admin", page: toolsPage },
  { path: "admin/users", section: "admin", page: usersPage },
  { path: "admin/groups", section: "admin", page: groupsPage },
  { path: "admin/usage", section: "admin", page: everyonesUsagePage },
  { path: "admin/audit", section: "admin", page: auditPage },
  { path: "keys/:user", section: "admin", page: keysPage },
  { path: "keys", page: keysPage },
  { path: "usage", page: usagePage },
];

async function start(root) {
  applyTheme();
  returnToWanted();
  const signedIn = await resume();
  if (!signedIn || place().parts[0] === "sign-in") await signIn(root, signedIn);
  tellOtherTabs();
  // Loading afresh drops all that the last person could see, and keeps the address for the next.
  whenSignedOut(() => location.reload());
  const frame = shell();
  root.replaceChildren(...frame.nodes);
  startRouter([{ path: "sign-in", page: () => location.reload() ?? "" }, ...ROUTES], frame);
}

const root = document.getElementById("app");
start(root).catch((error) => root.replaceChildren(failure(error, () => location.reload())));
