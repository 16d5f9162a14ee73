// The icons, each one stroked path on a 20 by 20 grid.

import { svg } from "../lib/dom.js";

const PATHS = {
  admin: "M10 2.5l6 2.2v4.8c0 3.8-2.5 6.5-6 8-3.5-1.5-6-4.2-6-8V4.7z",
  alert: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  ask: "M3 4h14v10H9l-4 3v-3H3zM6.5 7.5h7M6.5 10.5h4",
  back: "M12 4l-6 6 6 6",
  check: "M4 10.5l4 4 8-9",
  close: "M5 5l10 10M15 5L5 15",
  copy: "M7 7h10v10H7zM13 4V3H3v10h1",
  download: "M10 3v10M6 9.5l4 4 4-4M4 17h12",
  file: "M5 2.5h6.5L15.5 6.5v11H5zM11 2.5V7h4.5",
  filter: "M3 5h14M6 10h8M8.5 15h3",
  forward: "M8 4l6 6-6 6",
  history: "M10 3a7 7 0 100 14 7 7 0 000-14zM10 6v4l2.5 2",
  library: "M3 3.5h3.5v13H3zM6.5 5.5H10v11H6.5M11.5 5.5l3-.8 3 11-3 .8z",
  link: "M8 12l4-4M9 5.5l1-1a3.9 3.9 0 015.5 5.5l-1 1M11 14.5l-1 1A3.9 3.9 0 014.5 10l1-1",
  plus: "M10 4v12M4 10h12",
  quality: "M3 3v14h14M6 12.5l3.5-4 3 2.5L17 5.5",
  retry: "M16 10a6 6 0 11-2-4.5M14.5 2.5V6H11",
  search: "M9 3.5a5.5 5.5 0 100 11 5.5 5.5 0 000-11zM13 13l4 4",
  send: "M10 16V4M5 9l5-5 5 5",
  signOut: "M8 3.5H4v13h4M8.5 10H17M13.5 6.5L17 10l-3.5 3.5",
  stop: "M6 6h8v8H6z",
  theme: "M16.5 11.5A7 7 0 018.5 3.5a7 7 0 108 8z",
  thumbDown: "M6.5 11.5V3.5H3v8zM6.5 11.5l3 5.5c1.5 0 2.3-1.2 2-2.5L11 12h4.5c1 0 1.7-.9 1.5-1.8L15.7 5c-.2-.9-1-1.5-1.9-1.5H6.5",
  thumbUp: "M6.5 8.5v8H3v-8zM6.5 8.5l3-5.5c1.5 0 2.3 1.2 2 2.5L11 8h4.5c1 0 1.7.9 1.5 1.8L15.7 15c-.2.9-1 1.5-1.9 1.5H6.5",
  trash: "M3.5 5.5h13M8 5.5V3h4v2.5M5.5 5.5l.7 11.5h7.6l.7-11.5",
  upload: "M10 13.5v-10M6 7l4-4 4 4M4 17h12",
  users: "M7.5 3.5a3 3 0 100 6 3 3 0 000-6zM2 16.5c.4-3 2.5-4.5 5.5-4.5s5.1 1.5 5.5 4.5M13 4a3 3 0 010 5.3M15 12.3c1.7.6 2.7 2 3 4.2",
};

export const icon = (name) => svg("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
