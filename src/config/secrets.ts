import { looksSecret, REFERENCE } from "../lib/headers.ts";
import { isTable } from "../lib/json.ts";
import { REDACTED, redactor } from "../lib/redact.ts";
import { MAYBE_KEY } from "../lib/secret-shapes.ts";
import { flagBefore, isSecretName, secretsWithin } from "../lib/secrets.ts";
import type { Entry } from "./layers.ts";

/** Why an entry is refused as a key in the wrong place, in words that never repeat it. */
export function keyProblem({ path, value }: Entry): string | undefined {
  const name = path.at(-1)!;
  // Deeper down are a request's own body and a program's own variables.
  if (value === undefined || path.length > (path[0] === "providers" || path[0] === "targets" ? 3 : 2)) return undefined;
  if (/api_?key$|^(key|token|secret)$/i.test(name) && !isTable(value)) {
    return "keys never go in settings; move it to .env or the environment, and name that variable in api_key_env";
  }
  if (name === "api_key_env" && (!/^[A-Za-z_]\w*$/.test(String(value)) || String(value).search(MAYBE_KEY) >= 0)) {
    return "must be the name of a variable, such as TEAM_API_KEY; the key itself goes in .env or the environment";
  }
  return undefined;
}

/** A setting's value with whatever may be a credential hidden. References to variables are shown: they hold none. */
export function masked(name: string, value: unknown): unknown {
  if (Array.isArray(value)) return value.map((item, at) => masked(flagBefore(value, at) ?? name, item));
  if (isTable(value)) return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, masked(key, item)]));
  if (
    name !== "api_key_env" &&
    (looksSecret(name) || isSecretName(name)) &&
    value !== undefined &&
    typeof value !== "boolean"
  ) {
    const rest = String(value).replace(REFERENCE, "");
    return rest !== String(value) && /^(bearer|basic|token)?\s*$/i.test(rest) ? value : REDACTED;
  }
  if (typeof value !== "string") return value;
  return redactor(secretsWithin({ [name]: value }, {}))(value)
    .replace(/(\/\/)[^/\s]+@/g, `$1${REDACTED}@`)
    .replace(
      /(?<![\w-])([\w-]+)(=|: +)((?:bearer |basic )?[^&\s"']+)/gi,
      (pair, key: string, sign: string, item: string) =>
        looksSecret(key) || key === "sig" || key === "code" ? `${key}${sign}${masked("key", item)}` : pair,
    )
    .replace(MAYBE_KEY, REDACTED);
}
