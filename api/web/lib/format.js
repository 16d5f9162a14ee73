// How numbers, times and places read.

const LOCALE = "en";
const RELATIVE = new Intl.RelativeTimeFormat(LOCALE, { numeric: "auto" });
const AGES = [["day", 86_400], ["hour", 3600], ["minute", 60]];
const WEEK_SECONDS = 7 * 86_400;

export const number = (value) => value.toLocaleString(LOCALE);
export const count = (value, noun, plural = `${noun}s`) => `${number(value)} ${value === 1 ? noun : plural}`;
export const percent = (share) => `${Math.round(share * 100)}%`;
export const oneLine = (text) => text.replace(/\s+/g, " ").trim();
export const capitalised = (text) => text.charAt(0).toUpperCase() + text.slice(1).replaceAll("_", " ");
export const day = (iso) => new Date(iso).toLocaleDateString(LOCALE, { dateStyle: "medium" });
export const shortDay = (iso) => new Date(iso).toLocaleDateString(LOCALE, { month: "short", day: "numeric" });
export const moment = (iso) => new Date(iso).toLocaleString(LOCALE, { dateStyle: "medium", timeStyle: "short" });

export function seconds(value) {
  if (value < 1) return `${Math.round(value * 1000)} ms`;
  return value < 120 ? `${value.toFixed(1)} s` : `${Math.round(value / 60)} min`;
}

export function bytes(size) {
  const power = Math.min(3, Math.floor(Math.log10(Math.max(size, 1)) / 3));
  return `${number(Number((size / 1000 ** power).toPrecision(3)))} ${["B", "kB", "MB", "GB"][power]}`;
}

export function ago(iso) {
  const age = (Date.now() - new Date(iso)) / 1000;
  if (age > WEEK_SECONDS) return day(iso);
  const [unit, length] = AGES.find(([, each]) => age >= each) ?? [];
  return unit ? RELATIVE.format(-Math.floor(age / length), unit) : "just now";
}

/** Where a person would look in the file: its page, slide, sheet or row, and the nearest heading. */
export function whereabouts(span) {
  const numbered = ["page", "slide", "sheet", "row"].filter((what) => span[what] != null);
  const heading = span.headings?.at(-1);
  return [...numbered.map((what) => `${what} ${span[what]}`), heading !== span.sheet && heading].filter(Boolean).join(" · ");
}

/** An eval's metric, by its unit. */
export function measure(value, unit) {
  if (unit === "share") return `${(value * 100).toFixed(1)}%`;
  if (unit === "seconds") return seconds(value);
  return unit === "score" ? value.toFixed(3) : number(Number(value.toFixed(1)));
}
