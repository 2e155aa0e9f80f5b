import * as z from "zod";
import { toJson } from "../base/json.ts";
import { messageOf } from "../base/problems.ts";
import { after, FLOODED, INTERRUPTED, onAbort, timedOut } from "../base/process.ts";
import { redactor } from "../base/redact.ts";
import { clip, collapse } from "../base/text.ts";
import { text } from "../base/validate.ts";
import { expandHeaders, looksSecret, REFERENCE } from "../settings/headers.ts";
import { timeoutKey, timeoutOf } from "./agent.ts";
import { headerWait, readBody } from "./response.ts";
import { CallError, defineTarget, type PlanLine } from "./types.ts";
import { bodyFiller, bodyKey, mapStrings } from "./url-body.ts";
import { replyFromBody } from "./url-reply.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });

function statusError({ status, headers }: Response, said: string): CallError {
  const message = `HTTP ${status}${said && `: ${said}`}`;
  const wait_ms = headerWait(headers, status);
  // Following a redirect would hand the headers, keys and all, to another address.
  if (status < 400)
    return new CallError("request", "stop", `HTTP ${status}: set url to ${headers.get("location")?.split("?")[0]}`);
  if (status >= 401 && status <= 403) return new CallError("auth", "stop", `${message}; check the target's headers`);
  if ([404, 405, 415].includes(status)) return new CallError("request", "stop", `${message}; check the target's url`);
  if (status === 429) return new CallError("rate_limit", "throttle", message, { wait_ms });
  if (status >= 500 || [408, 409, 425].includes(status))
    return new CallError("provider", "retry", message, { wait_ms });
  return new CallError("request", "error", message);
}

type Found = { secrets: string[]; problems: string[] };

/** Fills in each `${env:NAME}` in the text of a key, noting what must be hidden and what is not set. */
function expand(key: string, template: string, env: Record<string, string>, { secrets, problems }: Found): string {
  return template.replace(REFERENCE, (_, variable: string) => {
    if (!Object.hasOwn(env, variable)) problems.push(`${key}: ${variable} is not set; export it, or add it to .env`);
    else if (looksSecret(variable)) secrets.push(env[variable]!);
    return env[variable] ?? "";
  });
}

/** The address with its variables filled in, and a form of it that is safe to show. */
function readAddress(url: string, env: Record<string, string>): Found & { href: string; shown: string } {
  const [secrets, problems]: [string[], string[]] = [[], []];
  const href = expand("url", url.trim(), env, { secrets, problems });
  if (!/^https?:\/\//i.test(href) || !URL.canParse(href))
    return {
      href,
      shown: "",
      secrets,
      problems: problems.length ? problems : ["url: must be an http:// or https:// address"],
    };
  const shown = new URL(href);
  if (shown.username || shown.password) problems.push("url: move the user and password to an Authorization header");
  shown.username = shown.password = "";
  for (const [key, value] of new URL(href).searchParams) {
    if (!looksSecret(key)) continue;
    secrets.push(value);
    shown.searchParams.set(key, "redacted");
  }
  return { href, shown: redactor(secrets)(shown.href), secrets, problems };
}

export default defineTarget({
  schema: z.strictObject({
    url: text.describe("Where each case is sent"),
    method: z.enum(["POST", "PUT", "PATCH"]).default("POST"),
    headers: z.record(z.string(), z.string()).optional().describe("Values may hold ${env:NAME}"),
    body: bodyKey.describe("Sent as JSON, with {{input}}, {{messages}} and {{id}} filled in"),
    answer: text.optional().describe("The path of the answer in the response"),
    tool_calls: text.optional().describe("The path of the tool calls"),
    usage: text.optional().describe("The path of the token counts"),
    timeout_s: timeoutKey,
  }),
  create({ url, method, headers: given, body, timeout_s, ...paths }, { name, config }) {
    const address = readAddress(url, config.env);
    const expanded = expandHeaders(given, config.env);
    const headers = new Headers({ "content-type": "application/json" });
    for (const [key, value] of Object.entries(expanded.headers)) headers.set(key, value);
    const sent = mapStrings(body, (template) => expand("body", template, config.env, expanded));
    const secrets = [...address.secrets, ...expanded.secrets];
    // A key may also be typed into the body.
    const hidden = JSON.stringify(sent, (key, value) => {
      if (typeof value !== "string" || !/key|token$|secret|passw/i.test(key) || value.includes("{{")) return value;
      return secrets.push(value) && "[redacted]";
    });
    const redact = redactor(secrets);
    const shownHeaders = Object.entries(given ?? {}).map(([key, value]) => [
      key,
      looksSecret(key) ? "[redacted]" : redact(value),
    ]);
    const fill = bodyFiller(sent);
    let reached = false;

    return {
      name,
      reports_calls: paths.tool_calls !== undefined,
      identity: {
        url: address.shown,
        method,
        headers: Object.fromEntries(shownHeaders),
        body: mapStrings(JSON.parse(hidden), redact),
        ...paths,
      },
      secrets,
      problems: [...address.problems, ...expanded.problems].map((problem) => `target ${name}: ${problem}`),
      plan: (request) => [
        ["url", `${method} ${address.shown}`],
        ...shownHeaders.map(([key, value]): PlanLine => ["header", `${key}: ${value}`]),
        ["timeout", `${timeout_s} s`],
        ...(request ? [["body", redact(toJson(fill(request)))] as PlanLine] : []),
      ],
      async call(request) {
        const payload = toJson(fill(request));
        const ms = timeoutOf(request, timeout_s);
        const control = new AbortController();
        const interrupt = (): void => control.abort(new CallError("agent", "error", `the request ${INTERRUPTED}`));
        const timer = after(ms, () =>
          control.abort(new CallError("timeout", "error", `${address.shown} ${timedOut(ms)}`)),
        );
        const forget = onAbort(request.signal, interrupt);
        if (request.signal.aborted) interrupt();
        let response: Response, bytes: Buffer;
        try {
          // `timeout: false` lifts Bun's own limit of five minutes.
          const init = { method, headers, body: payload, redirect: "manual", signal: control.signal, timeout: false };
          response = await fetch(address.href, init as RequestInit);
          reached = true;
          const whole = await readBody(response);
          if (!whole) throw new CallError("agent", "error", `the server ${FLOODED}`);
          bytes = whole;
        } catch (error) {
          if (error instanceof CallError || control.signal.aborted) throw control.signal.reason ?? error;
          const { code, cause } = error as { code?: string; cause?: { code?: string } };
          const why = redact(messageOf(cause ?? error) || `${cause?.code}`);
          const absent = !reached && /refused|ENOTFOUND|CERT/i.test(`${code} ${cause?.code} ${why}`);
          const message = absent
            ? `cannot reach ${address.shown}; start the server, or correct url`
            : `${address.shown} failed`;
          throw new CallError("transport", absent ? "stop" : "retry", `${message} (${why})`);
        } finally {
          clearTimeout(timer);
          forget();
        }
        if (!response.ok) throw statusError(response, clip(collapse(redact(bytes.toString())), 300));
        let decoded: string;
        try {
          decoded = utf8.decode(bytes);
        } catch {
          throw new CallError("parse", "error", "the response is not UTF-8 text");
        }
        const type = response.headers.get("content-type") ?? "";
        try {
          return replyFromBody(decoded, type, paths);
        } catch (error) {
          // Checks see the reply as sent. A message is made again with keys hidden, as it may cut one in half.
          replyFromBody(redact(decoded), type, paths);
          throw error;
        }
      },
    };
  },
});
