export type Redact = (text: string) => string;

/** Local servers are given keys such as `x` or `ollama`; hiding those would garble replies and protect nothing. */
const SHORTEST_SECRET = 8;

/** Replaces secrets by value, also where they stand escaped in JSON or in a URL. */
export function redactor(secrets: Iterable<string | undefined>): Redact {
  const real = [...secrets].filter((secret): secret is string => (secret?.length ?? 0) >= SHORTEST_SECRET);
  const spellings = real.flatMap((secret) => [secret, JSON.stringify(secret).slice(1, -1), encodeURIComponent(secret)]);
  const forms = [...new Set(spellings)].sort((a, b) => b.length - a.length);
  return (text) => {
    for (const form of forms) if (text.includes(form)) text = text.replaceAll(form, "[redacted]");
    return text;
  };
}
