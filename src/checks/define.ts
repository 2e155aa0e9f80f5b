import type { CheckOptions } from "../core/types.ts";
import { toJson } from "../lib/json.ts";
import type { Issue } from "../lib/problems.ts";
import { clip } from "../lib/text.ts";
import { validate } from "../lib/validate.ts";
import { callFunction, type CheckAnswer, type CheckTrial } from "./trial.ts";
import type { CheckKind, Known } from "./types.ts";

/** A kind of check. `test` is given the trial, as a function check is; `run` is the full form that our own kinds need. */
export type CheckDefinition<Options> = Omit<CheckKind<Options>, "run" | "describe"> &
  Partial<Pick<CheckKind<Options>, "describe">> &
  (
    | { test(options: Options, trial: CheckTrial): CheckAnswer | Promise<CheckAnswer>; run?: never }
    | { run: CheckKind<Options>["run"]; test?: never }
  );

/**
 * A check that carries its own kind, so that it needs no registration. The kind is a name and functions and nothing
 * else: the functions are hashed by their source, and JSON keeps the rest.
 */
export interface DefinedCheck extends CheckOptions {
  defined: { name: string };
  options?: unknown;
}

export interface CheckMaker<Options> {
  (options: Options, shared?: CheckOptions): DefinedCheck;
  kind: CheckKind<Options>;
}

/**
 * Defines a kind of check, and returns the function that makes checks of it.
 *
 * @example
 * const maxLines = defineCheck({
 *   name: "max_lines",
 *   test: (limit: number, trial) => trial.answer.split("\n").length <= limit,
 * });
 * const checks = [maxLines(3), maxLines(1, { negate: true })];
 */
export function defineCheck<Options = void>(definition: CheckDefinition<Options>): CheckMaker<Options> {
  const { name, test, run } = definition;
  if (typeof name !== "string" || !name.trim() || typeof (run ?? test) !== "function")
    throw new TypeError("defineCheck needs a name and a test, such as { name: 'short', test: (limit, trial) => ... }");
  const kind: CheckKind<Options> = {
    describe: (options) => (options === undefined ? name : `${name} ${clip(toJson(options) ?? "")}`.trim()),
    ...(test && { cited: true, needs: () => ({ workspace: true }) }),
    ...definition,
    run: run ?? ((options, subject, context) => callFunction((trial) => test!(options, trial), {}, subject, context)),
  };

  const { schema, ...functions } = kind;
  function issues(options: Options, known: Known): Issue[] {
    const found: Issue[] = [];
    if (schema) validate(schema, options, found);
    return found.length ? found : (kind.issues?.(options, known) ?? []);
  }
  const defined = { ...functions, issues, ...(schema && { parse: (options: unknown) => schema.parse(options) }) };
  function make(...given: [Options, CheckOptions?]): DefinedCheck {
    const [options, shared] = given;
    // A lone undefined is kept, to be refused. Before `shared`, it only holds the place of options that the kind lacks.
    return { defined, ...((options !== undefined || given.length === 1) && { options }), ...shared };
  }
  return Object.assign(make, { kind });
}
