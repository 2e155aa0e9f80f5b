/** A number, or text that spells one, such as `1,250.50`. With `unit`, words may follow it. */
export function numberOf(value: unknown, unit = false): number | bigint | undefined {
  // NaN is neither near a number nor far from it, so it must not count as one.
  if (typeof value === "number" || typeof value === "bigint") return Number.isNaN(value) ? undefined : value;
  if (typeof value !== "string" || value.length > 400) return undefined;
  const [, digits, rest] =
    /^([-+]?(?:(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?|\.\d+)(?:e[-+]?\d+)?)(\D*)$/i.exec(value.trim()) ?? [];
  return digits === undefined || (rest && !unit) ? undefined : +digits.replaceAll(",", "");
}

/** `YYYY-MM-DD`, if there is such a day. */
function calendarDay(year: number, month: number, day: number): string | undefined {
  const date = new Date(Date.UTC(year, month - 1, day));
  return date.getUTCMonth() === month - 1 && date.getUTCDate() === day ? date.toISOString().slice(0, 10) : undefined;
}

const ISO =
  /^(\d{4})-(\d\d)-(\d\d)(?:[T ]([01]\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(Z|[-+]\d\d(?::?\d\d)?)?)?$/;

/** An ISO date or time in milliseconds. One with no zone is read as UTC, so that no machine's zone plays a part. */
export function timeOf(value: unknown): { ms: number; zoned: boolean } | undefined {
  const match = typeof value === "string" && ISO.exec(value.trim());
  if (!match) return undefined;
  const [, year, month, day, hours = 0, minutes = 0, seconds = 0, zone] = match;
  if (!calendarDay(+year!, +month!, +day!)) return undefined;
  const offset = zone && zone !== "Z" ? +`${zone[0]}1` * (+zone.slice(1, 3) * 60 + +zone.slice(3).replace(":", "")) : 0;
  return { ms: Date.UTC(+year!, +month! - 1, +day!, +hours, +minutes - offset) + +seconds * 1000, zoned: !!zone };
}

const MONTHS = "january february march april may june july august september october november december".split(" ");

/** The calendar day that a text names, as it is written there. `03/04/2025` is in March unless `dayFirst`. */
export function dayOf(value: unknown, dayFirst = false): string | undefined {
  if (typeof value !== "string" || value.length > 100) return undefined;
  if (timeOf(value)) return value.trim().slice(0, 10);
  const bare = value
    .trim()
    .toLowerCase()
    .replace(/^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? /, "");
  const parts = bare
    .replace(/(?<=\d)(st|nd|rd|th)\b| of\b/g, "")
    .split(/[\s,./-]+/)
    .filter(Boolean);
  if (parts.length !== 3) return undefined;
  const yearFirst = /^\d{4}$/.test(parts[0]!);
  const [year, a, b] = (yearFirst ? parts : [parts[2], parts[0], parts[1]]) as [string, string, string];
  if (!/^\d{4}$/.test(year)) return undefined;
  const monthOf = (name: string): number => MONTHS.findIndex((month) => name.length > 2 && month.startsWith(name)) + 1;
  if (monthOf(a) || monthOf(b)) return calendarDay(+year, monthOf(a) || monthOf(b), monthOf(a) ? +b : +a);
  const [monthFirst, swapped] = [calendarDay(+year, +a, +b), calendarDay(+year, +b, +a)];
  if (yearFirst) return monthFirst;
  return dayFirst ? (swapped ?? monthFirst) : (monthFirst ?? swapped);
}

const ATOM = "[\\p{L}\\p{N}!#$%&'*+/=?^_`{|}~-]+";
const LABEL = "[\\p{L}\\p{N}](?:[\\p{L}\\p{N}-]{0,61}[\\p{L}\\p{N}])?";
const ADDRESS = new RegExp(`^${ATOM}(?:\\.${ATOM})*@(?:${LABEL}\\.)+${LABEL}(?<=\\p{L})$`, "u");

/** By syntax alone: `a@b.co`, or `Name <a@b.co>`. */
export function isEmail(value: unknown): boolean {
  if (typeof value !== "string" || value.length > 2048) return false;
  const address = /^[^<>]*<([^<>]+)>$/.exec(value.trim())?.[1] ?? value;
  return address.trim().length <= 254 && ADDRESS.test(address.trim());
}

/** Whether a phrase is in a text with no letter or digit joined on to either end of it. */
export function hasWords(text: string, phrase: string): boolean {
  const [ends, starts] = [/[\p{L}\p{M}\p{N}_]$/u, /^[\p{L}\p{M}\p{N}_]/u];
  for (let at = text.indexOf(phrase); at >= 0; at = text.indexOf(phrase, at + 1)) {
    const before = text.slice(Math.max(0, at - 2), at);
    const after = text.slice(at + phrase.length, at + phrase.length + 2);
    if (!(starts.test(phrase) && ends.test(before)) && !(ends.test(phrase) && starts.test(after))) return true;
  }
  return false;
}
