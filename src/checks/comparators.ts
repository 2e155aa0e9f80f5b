import { equal } from "../lib/json.ts";
import { type Comparators, extensions } from "./extensions.ts";
import { jsonIn } from "./json-text.ts";
import { numberOf } from "./numbers.ts";
import type { ValueCheck } from "./value-schema.ts";

/** How a check compares: our own way, unless an extension knows one of its keys. */
export function comparatorsOf(check: ValueCheck): Comparators {
  const shared: Comparators = {
    sought: (_, given) => given,
    equal,
    number: numberOf,
    strict_times: true,
    isJson: (text) => jsonIn(text, check.parse).length > 0,
  };
  return extensions.reduce((sofar, { comparators }) => comparators?.(check, sofar) ?? sofar, shared);
}
