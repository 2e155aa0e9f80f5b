import { fold } from "../lib/text.ts";
import { unwrapped } from "./wrapping.ts";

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

/** A time of day in seconds: `09:00`, `8:30:15`, `5 pm`. */
export function clockOf(value: unknown): number | undefined {
  if (typeof value !== "string" || value.length > 400) return undefined;
  return unwrapped(value, 20, (said) => {
    const [, hours, minutes, seconds = 0, half] =
      /^(\d\d?)(?::([0-5]\d)(?::([0-5]\d))?)?(?: ?([ap])\.?m)?$/.exec(said) ?? [];
    if (!(minutes ?? half)) return undefined;
    const hour = half ? (+hours! % 12) + (half === "p" ? 12 : 0) : +hours!;
    return hour * 3600 + +(minutes ?? 0) * 60 + +seconds;
  });
}

const MONTHS = "january february march april may june july august september october november december".split(" ");

let foreignMonths: string[][] | undefined;

/** A month's number by its name, or 0. Other languages are loaded only for a word that is not English. */
function monthOf(name: string): number {
  if (name.length < 3 || /\d/.test(name)) return 0;
  const english = MONTHS.findIndex((month) => month.startsWith(name)) + 1;
  if (english) return english;
  foreignMonths ??= ["fr", "de", "es", "it", "pt", "nl"].map((language) => {
    const { format } = new Intl.DateTimeFormat(language, { month: "long", timeZone: "UTC" });
    return MONTHS.map((_, month) => fold(format(Date.UTC(2025, month))));
  });
  return Math.max(...foreignMonths.map((names) => names.indexOf(name) + 1));
}

function readDays(said: string, dayFirst?: boolean): string[] | undefined {
  if (timeOf(said.toUpperCase())) return [said.slice(0, 10)];
  const parts = said
    .replace(/^(on )?((mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(the )?/, "")
    .replace(/(?<=\d)(st|nd|rd|th|er)\b| (of|de|the)\b/g, "")
    .split(/[\s,./年月日년월일-]+/)
    .filter(Boolean);
  if (parts.length !== 3) return undefined;
  const yearFirst = /^\d{4}$/.test(parts[0]!);
  const [year, a, b] = (yearFirst ? parts : [parts[2], parts[0], parts[1]]) as [string, string, string];
  if (!/^\d{4}$/.test(year)) return undefined;

  const [monthLeads, dayLeads] = [calendarDay(+year, monthOf(a) || +a, +b), calendarDay(+year, monthOf(b) || +b, +a)];
  const readings = yearFirst && !monthOf(b) ? [monthLeads] : [monthLeads, dayLeads];
  const days = [...new Set(readings.filter((day) => day !== undefined))];
  if (days.length < 2) return days.length ? days : undefined;
  if (dayFirst === undefined && !/^\d+\./.test(said)) return days;
  return [dayFirst === false ? monthLeads! : dayLeads!];
}

const WEEKDAYS = "sun mon tue wed thu fri sat".split(" ");

/** A date with the wrong weekday names no day. */
function onWeekday(said: string, days?: string[]): string[] | undefined {
  const weekday = WEEKDAYS.indexOf(said.replace(/^on /, "").slice(0, 3));
  return weekday < 0 || days?.some((day) => new Date(day).getUTCDay() === weekday) ? days : undefined;
}

/**
 * The calendar days that a text can mean, as it is written there. `03/04/2025` has two, unless `dayFirst` is given.
 * With dots, the day comes first.
 */
export function daysOf(value: unknown, dayFirst?: boolean): string[] {
  if (typeof value !== "string" || value.length > 400) return [];
  return unwrapped(value, 100, (said) => onWeekday(said, readDays(said, dayFirst))) ?? [];
}
