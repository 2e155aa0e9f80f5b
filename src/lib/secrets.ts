// Finds the secrets in an environment or a table of settings. redact.ts then hides them wherever they turn up.
import { REFERENCE } from "./headers.ts";
import { isTable } from "./json.ts";
import { isBareKey, secretsInText, secretsNamed } from "./secret-shapes.ts";

export { isSecretName, TOKEN_SHAPES } from "./secret-shapes.ts";

type Env = Record<string, string | undefined>;

/**
 * The secrets in an environment, which agents and scripts are given and may echo: the values of variables that are
 * named like secrets, and whatever is shaped like one in the others, such as the password in DATABASE_URL.
 */
export function secretsIn(env: Env): string[] {
  const found = Object.entries(env).flatMap(([name, value]) =>
    value ? [...secretsNamed(name, value), ...secretsInText(value), ...(isBareKey(name, value) ? [value] : [])] : [],
  );
  return [...new Set(found)];
}

/**
 * The secrets at any depth of a value, such as settings, a target's table or a command. With `env`, also the value of
 * each variable that it names in `${env:NAME}` or in `api_key_env`.
 */
export function secretsWithin(value: unknown, env: Env = {}): string[] {
  const variable = (name: string): string[] => (Object.hasOwn(env, name) && env[name] ? [env[name].trim()] : []);
  function search(item: unknown, name: string): string[] {
    if (isTable(item)) return Object.entries(item).flatMap(([key, part]) => search(part, key));
    if (Array.isArray(item)) return item.flatMap((part, at) => search(part, flagBefore(item, at) ?? name));
    if (typeof item !== "string") return [];
    if (name === "api_key_env") return variable(item);
    const referred = [...item.matchAll(REFERENCE)].flatMap(([, each]) => variable(each!));
    return [
      ...secretsNamed(name, item),
      ...secretsInText(/^(-u|--user)$/.test(name) ? `-u ${item}` : item),
      ...referred,
    ];
  }
  return [...new Set(search(value, ""))];
}

/** In a command's words, the flag whose value stands at a place: `--token` in `["--token", "abc"]`. */
export function flagBefore(words: unknown[], at: number): string | undefined {
  const [flag, word] = [words[at - 1], words[at]];
  return typeof flag === "string" && /^--?[\w-]+$/.test(flag) && !String(word).startsWith("--") ? flag : undefined;
}
