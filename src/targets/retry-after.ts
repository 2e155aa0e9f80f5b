// How long a server asks us to wait.

function positive(ms: number): number | undefined {
  return Number.isFinite(ms) ? Math.max(0, Math.ceil(ms)) : undefined;
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** `34.07s` or `1m2s`, in milliseconds. */
export function duration(text: string | null | undefined): number | undefined {
  const parts = [...(text ?? "").matchAll(/(\d+(?:\.\d+)?) ?(ms|s|m|h)/g)];
  return parts.length
    ? positive(parts.reduce((ms, [, amount, unit]) => ms + +amount! * UNIT_MS[unit!]!, 0))
    : undefined;
}

/** The wait that headers ask for: outright, or else as the time at which a spent allowance is refilled. */
export function headerWait(headers: Headers, status: number): number | undefined {
  const [ms, after] = [headers.get("retry-after-ms"), headers.get("retry-after")];
  // The server's dates are held against its own clock, as ours may be off.
  const until = (date: string) => positive(Date.parse(date) - (Date.parse(headers.get("date") ?? "") || Date.now()));
  const told = (ms ? positive(+ms) : undefined) ?? (after ? (positive(+after * 1000) ?? until(after)) : undefined);
  if (told !== undefined || status !== 429) return told;
  const waits = [...headers].flatMap(([name, value]) => {
    if (!/ratelimit.*reset/.test(name) || headers.get(name.replace("reset", "remaining")) !== "0") return [];
    if (/^\d{13}$/.test(value)) return positive(+value - Date.now()) ?? [];
    return (/^\d{4}-/.test(value) ? until(value) : duration(value)) ?? [];
  });
  return waits.length ? Math.max(...waits) : undefined;
}
