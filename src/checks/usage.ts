import type { Usage } from "../suite/reply.ts";

/** Vendors' names for our counts. */
const ALIASES = new Map([
  ["prompt_tokens", "input_tokens"],
  ["input_text_tokens", "input_tokens"],
  ["completion_tokens", "output_tokens"],
  ["output_text_tokens", "output_tokens"],
  ["cached_tokens", "cache_read_tokens"],
  ["input_cached_tokens", "cache_read_tokens"],
  ["cache_read_input_tokens", "cache_read_tokens"],
  ["cache_creation_input_tokens", "cache_write_tokens"],
]);

/** Counts that vendors leave out where they are zero. */
const OMITTED = /^(cache_read|cache_write|reasoning|input_audio|output_audio)_tokens$/;

/** A count by any of its names. An agent's own keys may be `model:metric`; `metric` or `prefix:metric` sums those. */
export function countOf(usage: Usage, name: string): number | undefined {
  if (Object.hasOwn(usage, name) && usage[name] !== undefined) return usage[name];
  const cut = name.lastIndexOf(":");
  const [prefix, metric] = [name.slice(0, Math.max(cut, 0)), name.slice(cut + 1)];
  const ours = ALIASES.get(metric) ?? metric;
  const sum = (wanted: (metric: string) => boolean): number | undefined => {
    const keys = Object.keys(usage).filter((key) => key.includes(":") && key.startsWith(prefix));
    const counts = keys.filter((key) => wanted(key.slice(key.lastIndexOf(":") + 1))).map((key) => usage[key] ?? 0);
    return counts.length ? counts.reduce((a, b) => a + b) : undefined;
  };
  const own = sum((each) => each === metric);
  if (own !== undefined) return own;
  if (prefix) return sum((each) => (ALIASES.get(each) ?? each) === ours);
  if (ours !== name) return countOf(usage, ours);
  const { input_tokens, output_tokens } = usage;
  if (input_tokens === undefined || output_tokens === undefined) return undefined;
  return name === "total_tokens" ? input_tokens + output_tokens : OMITTED.test(name) ? 0 : undefined;
}
