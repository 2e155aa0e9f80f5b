import { quote } from "./text.ts";

/** What filling in `${env:NAME}` comes upon. */
export interface Found {
  /** Values that must reach no file or message. */
  secrets: string[];
  /** Each names the place and the cure, and never quotes a value. */
  problems: string[];
}

export const REFERENCE = /\$\{env:([^}]*)\}/g;

/** Whether a header or a query's parameter may hold a credential. It is wider than `isSecretName`, as little else goes there. */
export function looksSecret(name: string): boolean {
  return /auth|key|token(?!s)|secret|passw|cookie|credential|signature|session|jwt|bearer/i.test(name);
}

const unset = (variable: string): string => `${variable} is not set; export it, or add it to .env`;

/** Fills in each `${env:NAME}` in the text of a key. Every such value is a secret, whatever its name. */
export function expandText(key: string, template: string, env: Record<string, string>, found: Found): string {
  return template.replace(REFERENCE, (_, variable: string) => {
    const value = Object.hasOwn(env, variable) ? env[variable] : undefined;
    if (value === undefined) found.problems.push(`${key}: ${unset(variable)}`);
    else found.secrets.push(value);
    return value ?? "";
  });
}

/** Fills in each `${env:NAME}`, once, and checks that the result can be sent. Names keep their spelling. */
export function expandHeaders(
  given: Record<string, string> | undefined,
  env: Record<string, string | undefined>,
): Found & { headers: Record<string, string> } {
  const secrets = new Set<string>();
  const problems: string[] = [];
  const entries = Object.entries(given ?? {}).flatMap(([name, template]) => {
    const before = problems.length;
    const problem = (why: string): void => void problems.push(`header ${quote(name)}: ${why}`);
    if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) {
      // A name with a colon or a space in it may be a whole header, value and all.
      problems.push(`header ${quote(name.split(/[:=\s]/, 1)[0])}: a name holds only letters, digits and dashes`);
      return [];
    }
    if (template.replace(REFERENCE, "").includes("${")) problem("write a variable as ${env:NAME}");
    const value = template
      .replace(REFERENCE, (_, variable: string) => {
        const found = Object.hasOwn(env, variable) ? env[variable]?.trim() : undefined;
        if (!/^[A-Za-z_]\w*$/.test(variable)) problem("write a variable as ${env:NAME}");
        else if (found) secrets.add(found);
        else problem(unset(variable));
        return found ?? "";
      })
      .trim();
    // fetch would refuse these with a message that quotes the whole value.
    if (/[^\t -~\xa0-\xff]/.test(value)) problem("its value holds a line break or another character that HTTP forbids");
    // A server may echo the token without the scheme in front of it.
    if (value && looksSecret(name)) secrets.add(value).add(value.replace(/^[A-Za-z]+ +/, ""));
    return problems.length > before ? [] : [[name, value] as const];
  });
  return { headers: Object.fromEntries(entries), secrets: [...secrets], problems };
}
