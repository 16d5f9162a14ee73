// Usage: questions, declines, tokens and time, and how much of today's budget is spent.

import { accountTabs, adminFrame } from "../components/admin-frame.js";
import { field, meter, pageHeader, section, segmented, table, words } from "../components/controls.js";
import { icon } from "../components/icon.js";
import { personFinder } from "../components/person-finder.js";
import { empty } from "../components/states.js";
import { get, path, withQuery } from "../lib/api.js";
import { h, styled } from "../lib/dom.js";
import { count, moment, number, percent, seconds } from "../lib/format.js";
import { go, link } from "../lib/router.js";
import { me } from "../lib/session.js";

const GROUPINGS = { user: "Person", collection: "Collection", day: "Day" };
const ROWS_SHOWN = 400;
const BUDGETS_SHOWN = 10;
const MOST_BARS = 366;
const DAY_MS = 86_400_000;

const dayOf = (iso) => new Date(iso).toLocaleDateString("en", { dateStyle: "medium", timeZone: "UTC" });

export async function usagePage({ query, signal }) {
  const header = pageHeader({ title: "Your usage", about: "What you have asked, here and through your keys." });
  return h(".page", header, accountTabs("Usage"), await report(link`usage`, query, signal, me.name));
}

export const everyonesUsagePage = async ({ query, signal }) => adminFrame("Usage", null, await report(link`admin/usage`, query, signal));

/** With `only`, the page is that one person's. */
async function report(home, query, signal, only) {
  const groupings = Object.entries(GROUPINGS).filter(([name]) => !only || name !== "user");
  const [by] = groupings.find(([name]) => name === query.get("by")) ?? groupings[0];
  const chosen = Object.fromEntries(["since", "until", "user", "collection"].map((name) => [name, query.get(name)]));
  const asked = { ...chosen, user: only ?? chosen.user };
  const address = (changes) => withQuery(home, { ...chosen, by, ...changes });
  const [usage, daily, finder] = await Promise.all([
    get(path`usage`, { ...asked, by, signal }),
    get(path`usage`, { ...asked, by: "day", signal }),
    !only && personFinder(chosen.user, (user) => go(address({ user })), signal),
  ]);

  const date = (name) => h("input", { type: "date", required: true, value: usage[name], name });
  const period = h("form.row.period", field("From", date("since")), field("To", date("until")), h("button.button", "Show"));
  period.addEventListener("input", ({ target: { form } }) => (form.until.min = form.since.value));
  period.addEventListener("submit", (event) => {
    event.preventDefault();
    go(address(Object.fromEntries(new FormData(period))));
  });
  const everywhere = chosen.collection && h("a.button.quiet", { href: address({ collection: null }), title: "Show every collection" }, words(chosen.collection), icon("close"));
  return [
    h(".row.spread.period", period, everywhere, finder),
    usage.budgets.length > 0 && budgets(usage.budgets, only),
    usage.rows.length === 0 ? empty("quality", "Nothing was asked", "Questions are counted here, by whichever way they come.") : [
      totals(usage.total),
      h(".cards.pair", bars(daily, "questions"), usage.total.tokens > 0 && bars(daily, "tokens")),
      h(
        ".row.spread",
        segmented("By", groupings, by, (wanted) => go(address({ by: wanted }))),
        h("a.button", { href: withQuery(path`usage.csv`, { ...asked, since: usage.since, until: usage.until }), download: true }, icon("download"), "CSV"),
      ),
      breakdown(usage.rows, by, address),
      h("p.muted.small", "Days are in UTC. A question of several collections counts under the one that it cites first, or under Other if it found nothing."),
    ],
  ];
}

function budgets(all, only) {
  const line = ({ user, spent, daily_tokens: allowed }) => h(
    spent >= allowed ? ".budget.bad" : ".budget",
    h(".row.spread", !only && h("span.name", words(user)), `${number(spent)} of ${count(allowed, "token")}${spent >= allowed ? ": used up" : ""}`),
    meter(allowed ? spent / allowed : 1, `Budget of ${user}`),
  );
  const more = all.length > BUDGETS_SHOWN ? `The ${BUDGETS_SHOWN} fullest of ${number(all.length)}. ` : "";
  const about = h("p.muted.small", `${more}A budget starts again on ${moment(all[0].resets_at)}.`);
  return section(only ? "Today's budget" : "Today's budgets", h(".card.stack", all.slice(0, BUDGETS_SHOWN).map(line), about));
}

function totals({ questions, declined, stopped, failed, tokens, estimated_tokens: estimated, completion_tokens: written, seconds: time }) {
  const figure = (label, value, ...notes) => h(".card", h("dt", label), h("dd", h("strong", value), h("span.muted.small", notes.filter(Boolean).join(", "))));
  return h(
    "dl.totals",
    figure("Questions", number(questions), stopped && `${number(stopped)} stopped`, failed && `${number(failed)} failed`),
    figure("Declined", number(declined), questions && `${percent(declined / questions)} of them`),
    figure("Tokens", number(tokens), tokens && `${number(written)} written`, estimated && `${number(estimated)} estimated`),
    figure("Time", seconds(time), questions && `${seconds(time / questions)} a question`),
  );
}

/** One bar for each day, those with nothing too. The table by day has the same figures. */
function bars({ since, until, rows }, measure) {
  const known = new Map(rows.map((row) => [Date.parse(row.day), row[measure]]));
  const length = Math.min(MOST_BARS, (Date.parse(until) - Date.parse(since)) / DAY_MS + 1);
  const days = Array.from({ length }, (_, at) => Date.parse(until) - (length - 1 - at) * DAY_MS);
  const most = Math.max(0, ...days.map((day) => known.get(day) ?? 0));
  const bar = (day) => styled(h("span", { title: `${dayOf(day)}: ${number(known.get(day) ?? 0)}` }), { share: (known.get(day) ?? 0) / (most || 1) });
  const title = measure === "tokens" ? "Tokens a day" : "Questions a day";
  return h(
    "figure.card.chart",
    h("figcaption", title, h("span.muted.small", `up to ${number(most)}`)),
    h(".bars", { role: "img", "aria-label": title }, days.map(bar)),
    h(".row.spread.muted.small", h("span", dayOf(days[0])), h("span", dayOf(days.at(-1)))),
  );
}

function breakdown(rows, by, address) {
  const sorted = by === "day" ? rows.toReversed() : rows.toSorted((a, b) => b.tokens - a.tokens || b.questions - a.questions);
  const narrowed = { user: (user) => ({ user, by: "collection" }), collection: (collection) => ({ collection, by: "day" }) };
  const name = ({ [by]: value }) => {
    if (by === "day") return dayOf(value);
    return value === null ? h("span.muted", "Other") : h("a.name", { href: address(narrowed[by](value)) }, words(value));
  };
  return [
    table([GROUPINGS[by], ">Questions", ">Declined", ">Tokens", "~>Time"], sorted.slice(0, ROWS_SHOWN).map((row) => [
      name(row), number(row.questions), number(row.declined), number(row.tokens), seconds(row.seconds),
    ])),
    rows.length > ROWS_SHOWN && h("p.muted.small", `The first ${ROWS_SHOWN} of ${count(rows.length, "row")}. The CSV file has them all.`),
  ];
}
