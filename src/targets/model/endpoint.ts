import type * as z from "zod";
import type { Config } from "../../config/schema.ts";
import { expandHeaders, looksSecret } from "../../lib/headers.ts";
import { toJson } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { type Redact, redactor } from "../../lib/redact.ts";
import { secretsWithin } from "../../lib/secrets.ts";
import { closest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import { findKey } from "./keys.ts";
import { PROVIDERS, WIRE_NAMES, type WireName } from "./providers.ts";
import type { providerTable } from "./schema.ts";
import { WIRES } from "./wires/index.ts";

export type Access = z.output<typeof providerTable>;

/** Where a model is and how to get in, worked out once for all its calls. */
export interface Endpoint {
  provider: string;
  model: string;
  wire: WireName;
  /** The URL of a call, the same with secrets masked, and that of another path of the same API. */
  url: string;
  shown: string;
  at(path: string): string;
  /** The variable that gave the address, where no setting did. */
  base_from?: string;
  headers: Record<string, string>;
  timeout_s: number;
  /** Where the key comes from, as a phrase. */
  key: string;
  secrets: string[];
  redact: Redact;
  problems: string[];
}

/** Reasoning models can think for minutes before the first byte. */
const DEFAULT_TIMEOUT_S = 600;
const VERSIONED = /\/v\d+(?:[a-z]+\d*)?$/;
/** People paste the whole URL of a call as the base. */
const CALL_PATH = /\/(?:chat\/completions|responses|messages|models\/[^/]+:generateContent)$/;
const KEY_HEADERS = ["authorization", "x-api-key", "api-key", "x-goog-api-key"];

function baseUrl(provider: string, given: string | undefined, config: Config): URL {
  const known = PROVIDERS.get(provider);
  const base = given ?? known?.base;
  if (base === undefined) {
    const meant = !known && closest(provider, [...PROVIDERS.keys(), ...Object.keys(config.settings.providers)]);
    const guess = provider === "gemini" ? "google" : meant;
    const other = known
      ? `, or ${known.base_env}`
      : `; for a model of Ollama's with a tag, write ollama:${provider}:TAG`;
    const cure = `set base_url under [providers.${provider}] in validia.toml${other}`;
    const hint = guess && guess !== provider ? `did you mean ${quote(guess)}? If not, ` : "";
    throw new SpecError(`provider ${quote(provider)} ${known ? "has no address" : "is not built in"}; ${hint}${cure}`);
  }
  // The value is not quoted, as it may hold a password.
  if (/^https?:\/\//i.test(base) && URL.canParse(base)) return new URL(base);
  throw new SpecError(`the base_url of ${quote(provider)} is not a URL; write it like https://gateway.example/v1`);
}

/** The path that an API's own paths hang from, whether or not the base already holds the version. */
function rootPath(path: string, provider: string, wire: WireName): string {
  if (VERSIONED.test(path)) return path;
  const usual = PROVIDERS.get(provider);
  if (!path) return usual?.base && usual.wire === wire ? new URL(usual.base).pathname : WIRES[wire].version;
  return wire === "anthropic" || wire === "gemini" ? path + WIRES[wire].version : path;
}

/** Azure has a current API under /openai/v1, and a dated one that names the deployment in its chat path. */
function azureRoute(url: URL, path: string, model: string, access: Access, config: Config): [string, WireName] {
  const wanted = access.api_version ?? url.searchParams.get("api-version") ?? config.env.OPENAI_API_VERSION;
  const root = `${path.replace(/(?:\/openai)?(?:\/v1|\/deployments\/[^/]+)?$/, "")}/openai`;
  if (!wanted || !/^\d{4}-/.test(wanted) || VERSIONED.test(path)) return [`${root}/v1`, access.wire ?? "responses"];
  url.searchParams.set("api-version", wanted);
  const wire = access.wire ?? (wanted < "2025-03" || path.includes("/deployments/") ? "chat" : "responses");
  return [wire === "chat" ? `${root}/deployments/${encodeURIComponent(model)}` : root, wire];
}

/** Percent-decoding that leaves a stray `%` as it is. */
function decoded(text: string): string {
  return new URLSearchParams(`=${text.replaceAll("+", "%2B").replaceAll("&", "%26")}`).get("")!;
}

/** The path that calls hang from and the wire that they speak, from a base URL as people type or paste it. */
function routeOf(url: URL, provider: string, model: string, access: Access, config: Config): [string, WireName] {
  const typed = url.pathname.replace(/\/+$/, "");
  const path = typed.replace(CALL_PATH, "");
  const pasted = WIRE_NAMES.find((name) => typed.endsWith(WIRES[name].path(model)));
  if (provider === "azure") return azureRoute(url, path, model, { ...access, wire: access.wire ?? pasted }, config);
  const wire = access.wire ?? pasted ?? PROVIDERS.get(provider)?.wire ?? "chat";
  return [pasted ? path : rootPath(path, provider, wire), wire];
}

/** The headers that let a call in, and the key's source as a phrase. */
function credentialsOf(url: URL, provider: string, wire: WireName, access: Access, config: Config) {
  const { key, variable, required, summary } = findKey(provider, config, access.api_key_env);
  const { headers: extra, secrets, problems } = expandHeaders(access.extra_headers, config.env);
  const headers: Record<string, string> = { "content-type": "application/json" };
  const own = provider === "azure" ? { "api-key": key } : WIRES[wire].headers(key);
  for (const [name, value] of Object.entries({ ...own, ...extra })) if (value) headers[name.toLowerCase()] = value;
  if (key) secrets.push(key);
  if (key && /[^\x20-\x7e]/.test(key))
    problems.push(`${variable} holds a line break or a character that no key has; paste the key again`);

  const inUrl = url.username || url.password;
  if (inUrl) {
    const [user, password] = [decoded(url.username), decoded(url.password)];
    const basic = Buffer.from(`${user}:${password}`).toString("base64");
    secrets.push(password || user, basic);
    if (headers.authorization)
      problems.push("base_url holds a password, but a key already takes the Authorization header; drop one");
    headers.authorization ??= `Basic ${basic}`;
  }
  const otherWay = !key && KEY_HEADERS.some((name) => name in headers);
  if (required && !key && !otherWay) problems.push(summary);
  const source = otherWay ? `key from ${inUrl ? "base_url" : "extra_headers"}` : summary;
  return { headers, key: source, secrets, problems: problems.map((problem) => `${provider}: ${problem}`) };
}

/** What would be sent as it is written, though it is plainly meant to be filled in. */
function unfilled({ base_url, extra_headers, params }: Access): string[] {
  const problems = [];
  if (/\{\{\s*\w[\w.]*\s*\}\}/.test(toJson([base_url, extra_headers])))
    problems.push("a model's base_url and extra_headers take no {{placeholders}}; use a url target");
  if (toJson([base_url, params]).includes("${env:"))
    problems.push("${env:NAME} is filled in extra_headers, but not in base_url or params; use a url target");
  return problems;
}

export function findEndpoint(provider: string, model: string, access: Access, config: Config): Endpoint {
  const base_env = PROVIDERS.get(provider)?.base_env;
  const base_from = !access.base_url && base_env && config.env[base_env] ? base_env : undefined;
  const url = baseUrl(provider, (base_from ? config.env[base_from] : access.base_url)?.trim(), config);
  const [root, wire] = routeOf(url, provider, model, access, config);
  const credentials = credentialsOf(url, provider, wire, access, config);
  const masked = [...url.searchParams].map(([name, value]) => {
    const secret = looksSecret(name) || /^(?:sig|code)$/i.test(name) || value.length >= 20;
    if (secret) credentials.secrets.push(value);
    return `${name}=${secret ? "[redacted]" : value}`;
  });
  credentials.secrets.push(...secretsWithin(access.params));
  credentials.problems.push(...unfilled(access).map((problem) => `${provider}: ${problem}`));
  const redact = redactor(credentials.secrets);
  const call = WIRES[wire].path(model);
  const at = (below: string) =>
    url.origin + root + below + (below.includes("?") ? url.search.replace("?", "&") : url.search);
  return {
    provider,
    model,
    wire,
    url: at(call),
    shown: redact(url.origin + root + call + (masked.length ? `?${masked.join("&")}` : "")),
    at,
    base_from,
    timeout_s: access.timeout_s ?? DEFAULT_TIMEOUT_S,
    redact,
    ...credentials,
  };
}
