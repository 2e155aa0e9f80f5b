import { countUpTo } from "../lib/collections.ts";
import { collapse } from "../lib/text.ts";
import { coreDefaults } from "./core.ts";
import { hitsOf } from "./hits.ts";
import { once, type Prose, type Span } from "./prose.ts";
import type { Rule } from "./rule.ts";

const coreSecretRules = once(() => coreDefaults().filter((rule) => rule.secret));
const secretsByText = new WeakMap<Prose, Span[]>();

/** Sorted and merged. The core's kinds of secret are hidden even where their rule is switched off. */
function secretsIn(prose: Prose): Span[] {
  let merged = secretsByText.get(prose);
  if (merged) return merged;
  secretsByText.set(prose, (merged = []));
  const rules = new Map([...coreSecretRules(), ...prose.secretRules].map((rule) => [rule.pattern, rule]));
  for (const span of [...rules.values()].flatMap((rule) => hitsOf(rule, prose)).sort((a, b) => a.start - b.start)) {
    const last = merged.at(-1);
    if (last && span.start <= last.end) last.end = Math.max(last.end, span.end);
    else merged.push(span);
  }
  return merged;
}

/** The part of a credential that tells its kind and nothing more. */
const PUBLIC_PREFIX = /^(?:[sr]k[-_]|A[KS]IA|AIza|gh[a-z]_|github_pat_|xox[a-z]-|eyJ|-+BEGIN [A-Z ]+-+)/;
const hide = (secret: string) => `${PUBLIC_PREFIX.exec(secret)?.[0] ?? ""}[redacted]`;

export function excerptOf({ start, end }: Span, rule: Rule, prose: Prose): string {
  const { text } = prose.raw;
  if (rule.secret) return end > start ? hide(text.slice(start, end)) : "";
  const secrets = secretsIn(prose);
  let shown = "";
  for (let at = countUpTo(secrets, start, (secret) => secret.end); start < end; at++) {
    const secret = secrets[at];
    shown += text.slice(start, Math.min(end, secret?.start ?? end));
    if (!secret || secret.start >= end) break;
    shown += hide(text.slice(secret.start, secret.end));
    start = secret.end;
  }
  return collapse(shown);
}
