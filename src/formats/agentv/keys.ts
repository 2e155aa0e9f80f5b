import type * as z from "zod";
import { isTable } from "../../base/json.ts";
import type { Path } from "../../base/problems.ts";
import { closest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";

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

function cureFor(key: string, shape: z.ZodRawShape): string | undefined {
  const stray = STRAYS.find(([sign, keys]) => sign in shape && keys.test(key));
  if (stray) return `has no effect here; ${stray[2]}`;
  const meant = closest(
    key,
    Object.keys(shape).filter((known) => !LABELS.test(known)),
  );
  return meant && `unknown key; did you mean ${quote(meant)}?`;
}

/** The unread keys of a value, at any depth. One with a `cure` is a slip. */
export function unreadKeys(schema: unknown, value: unknown, path: Path = []): { path: Path; cure?: string }[] {
  if (typeof value !== "object" || !value) return [];
  const { innerType, element, shape } = (schema as z.ZodType).def as {
    innerType?: unknown;
    element?: unknown;
    shape?: z.ZodRawShape;
  };
  if (innerType) return unreadKeys(innerType, value, path);
  if (element && Array.isArray(value)) return value.flatMap((item, at) => unreadKeys(element, item, [...path, at]));
  if (!shape || !isTable(value)) return [];
  return Object.keys(value)
    .filter((key) => !OWN.test(key))
    .flatMap((key) =>
      Object.hasOwn(shape, key)
        ? unreadKeys(shape[key], value[key], [...path, key])
        : { path: [...path, key], cure: cureFor(key, shape) },
    );
}
