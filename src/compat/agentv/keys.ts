import type * as z from "zod";
import { fail, parse, under } from "../../formats/place.ts";
import { isTable } from "../../lib/json.ts";
import { closest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import type { At } from "./project.ts";

// Keys that a schema does not read. AgentV ignores them all, so each is either harmless or a check that never runs.

/** Keys that change no verdict, so that a key which resembles one is no cause for alarm. */
const LABELS = /^(name|description|tags|mode|version|author|license|requires|category|conversation_id)$/;

/** Keys that say they are the author's own, such as those that hold anchors. */
const OWN = /^([$_.]|x-)/;

/** Keys that were surely meant to count: a key that tells which table this is, the stray keys, and their cure. */
const STRAYS: [string, RegExp, string][] = [
  ["execution", /^(threshold|targets?|skip_defaults)$/, "move it under `execution`"],
  ["assert", /^trials$/, "move it under the file's own `execution`"],
  ["assert", /^(checks|graders|judges|validators|expect)$/, "list what must hold under `assertions`"],
  ["tests", /^(criteria|rubrics|expected_output)$/, "move it into a test, or list it under `assertions`"],
  ["vars", /^tests$/, "tests do not nest, so move these to the file's own list"],
  ["negate", /^(not|invert)$/, "write `negate: true`"],
  ["negate", /^(assert|assertions|evaluators)$/, "only a `composite` has members"],
  ["prompt", /^value$/, "write it as `prompt`"],
  ["negate", /^(value|schema)$/, "this type compares nothing with it, so remove it or use another type"],
  ["max_output_tokens", /^max_tokens$/, "write `max_output_tokens`"],
];

const LOST = "holds assertions that would never run; move them under `assertions` or `tests`, or start the key with x-";

/** Keys that only describe or log, wherever they stand. */
const REMARKS =
  /^(name|id|title|label|description|comments?|notes?|reason|rationale|owner|author|tags|category|version|metadata|verbose|keep_\w+|\w*log_\w+|retry_\w*(delay_ms|factor))$/;

/** What a file or a test may carry beside its keys is its author's own, unless it reads as a way to run or to grade. */
const ORDERS =
  /^(skip|only|disabled|enabled|expected|expected_\w+|weight|negate|required|model|judge|temperature|tools|system|system_\w+|env|workers|reps|repeat|retries|cache|fail_on_error|(\w+_)?(timeout|budget|limit|max|min)(_\w+)?)$/;

/** Whether a key could have been meant to change a verdict or the spend. */
function matters(key: string, shape: z.ZodRawShape): boolean {
  const holdsEntries = "execution" in shape || Object.keys(shape).length === 1;
  return holdsEntries ? ORDERS.test(key) : !REMARKS.test(key);
}

/** Whether a value holds assertions, whatever its key. */
function holdsAssertions(value: unknown): boolean {
  if (typeof value !== "object" || !value) return false;
  return Object.entries(value).some(
    ([key, item]) => /^(assert|assertions|evaluators|rubrics|expected_output)$/.test(key) || holdsAssertions(item),
  );
}

function cureFor(key: string, shape: z.ZodRawShape): string | undefined {
  const stray = STRAYS.find(([sign, keys]) => sign in shape && keys.test(key));
  if (stray) return `has no effect here; ${stray[2]}`;
  const meant = closest(
    key,
    Object.keys(shape).filter((known) => !LABELS.test(known)),
  );
  if (meant) return `unknown key; did you mean ${quote(meant)}?`;
  return matters(key, shape) ? `has no effect here; remove it, or keep it as a remark named x-${key}` : undefined;
}

/** Notes each key, at any depth, that a schema does not read, or refuses it if it was meant to have an effect. */
function tellUnread(schema: unknown, value: unknown, at: At): void {
  if (typeof value !== "object" || !value) return;
  type Parts = { innerType?: unknown; element?: unknown; shape?: z.ZodRawShape; catchall?: unknown };
  const { innerType, element, shape, catchall } = (schema as z.ZodType).def as Parts;
  if (innerType) return tellUnread(innerType, value, at);
  if (element && Array.isArray(value)) value.forEach((item, index) => tellUnread(element, item, under(at, index)));
  // A loose or a strict schema sees to other keys by itself.
  if (!shape || catchall || !isTable(value)) return;
  for (const key of Object.keys(value)) {
    if (Object.hasOwn(shape, key)) {
      if (typeof value[key] === "object") tellUnread(shape[key], value[key], under(at, key));
    } else if (!OWN.test(key)) {
      const isAnchor = !at.path.length && at.project.anchors.has(key);
      const lost = holdsAssertions(value[key]) && !isAnchor;
      const cure = cureFor(key, shape) ?? (lost ? LOST : undefined);
      if (cure) fail(under(at, key), cure);
      else if (!isAnchor && !at.unread.has(key)) at.unread.set(key, under(at, key));
    }
  }
}

/** A table as a schema reads it. An empty key counts as absent. */
export function readKeys<T>(schema: z.ZodType<T>, value: unknown, at: At): T | undefined {
  tellUnread(schema, value, at);
  if (isTable(value) && Object.values(value).includes(null))
    value = Object.fromEntries(Object.entries(value).filter(([, item]) => item !== null));
  return parse(schema, value, at);
}
