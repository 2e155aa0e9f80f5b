import { isUtf8 } from "node:buffer";
import * as z from "zod";
import { decodeText } from "../lib/files.ts";
import { expandHeaders, expandText, type Found, looksSecret } from "../lib/headers.ts";
import { mapStrings, toJson } from "../lib/json.ts";
import { codeOf, messageOf } from "../lib/problems.ts";
import { after, FLOODED, INTERRUPTED, onAbort, timedOut } from "../lib/process/index.ts";
import { redactor } from "../lib/redact.ts";
import { clip, collapse } from "../lib/text.ts";
import { text } from "../lib/validate.ts";
import { planOf, problemsOf, timeoutKey, timeoutOf } from "./agent.ts";
import { headerWait, readBody } from "./response.ts";
import { agentFault, CallError, defineTarget, type PlanLine, type Request, unreadable } from "./types.ts";
import { bodyFiller, bodyKey } from "./url-body.ts";
import { replyFromBody } from "./url-reply.ts";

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

/** An address in a form that is safe to show, with what is wrong with it and the keys in it added to `found`. */
function shownAddress(href: string, { secrets, problems }: Found): string {
  if (!/^https?:\/\//i.test(href) || !URL.canParse(href)) {
    if (!problems.length) problems.push("url: must be an http:// or https:// address");
    return "";
  }
  const shown = new URL(href);
  if (shown.username || shown.password) problems.push("url: move the user and password to an Authorization header");
  shown.username = shown.password = "";
  for (const [key, value] of new URL(href).searchParams) {
    if (!looksSecret(key)) continue;
    secrets.push(value);
    shown.searchParams.set(key, "redacted");
  }
  return redactor(secrets)(shown.href);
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
  create({ url, method, headers: given, body, timeout_s, ...paths }, { name, config: { env } }) {
    const found: Found = { secrets: [], problems: [] };
    const href = expandText("url", url.trim(), env, found);
    const address = shownAddress(href, found);
    const expanded = expandHeaders(given, env);
    const headers = new Headers({ "content-type": "application/json" });
    for (const [key, value] of Object.entries(expanded.headers)) headers.set(key, value);
    const template = mapStrings(body, (text) => expandText("body", text, env, found));
    const secrets = [...found.secrets, ...expanded.secrets];
    // A key may also be typed into the body.
    const shownBody = mapStrings(template, (text, key) => {
      if (!/key(?!word)|token$|secret|passw/i.test(key) || text.includes("{{")) return text;
      secrets.push(text);
      return "[redacted]";
    });
    const redact = redactor(secrets);
    const shownHeaders = Object.entries(given ?? {}).map(([key, value]) => [
      key,
      looksSecret(key) ? "[redacted]" : redact(value),
    ]);
    const lines = shownHeaders.map(([key, value]): PlanLine => ["header", `${key}: ${value}`]);
    const fill = bodyFiller(template);
    let reached = false;

    /** A server that has never answered and cannot be found will fail every trial. */
    function transportError(error: unknown): CallError {
      const { cause } = error as Error;
      const why = redact(messageOf(cause ?? error) || `${codeOf(cause)}`);
      if (reached || !/refused|ENOTFOUND|CERT/i.test(`${codeOf(error)} ${codeOf(cause)} ${why}`))
        return new CallError("transport", "retry", `${address} failed (${why})`);
      return new CallError("transport", "stop", `cannot reach ${address}; start the server, or correct url (${why})`);
    }

    async function send(request: Request): Promise<[Response, Buffer | undefined]> {
      const body = toJson(fill(request));
      const ms = timeoutOf(request, timeout_s);
      const control = new AbortController();
      const interrupt = (): void => control.abort(agentFault(`the request ${INTERRUPTED}`));
      const timer = after(ms, () => control.abort(new CallError("timeout", "error", `${address} ${timedOut(ms)}`)));
      const forget = onAbort(request.signal, interrupt);
      if (request.signal.aborted) interrupt();
      try {
        // `timeout: false` lifts Bun's own limit of five minutes.
        const init = { method, headers, body, redirect: "manual", signal: control.signal, timeout: false };
        const response = await fetch(href, init as RequestInit);
        reached = true;
        return [response, await readBody(response)];
      } catch (error) {
        throw control.signal.reason ?? transportError(error);
      } finally {
        clearTimeout(timer);
        forget();
      }
    }

    return {
      reports_calls: paths.tool_calls !== undefined,
      identity: {
        url: address,
        method,
        headers: Object.fromEntries(shownHeaders),
        body: mapStrings(shownBody, redact),
        ...paths,
      },
      secrets,
      problems: problemsOf(name, [...found.problems, ...expanded.problems]),
      plan: planOf([["url", `${method} ${address}`], ...lines], timeout_s, (request) => [
        "body",
        redact(toJson(fill(request))),
      ]),
      async call(request) {
        const [response, bytes] = await send(request);
        if (!bytes) throw agentFault(`the server ${FLOODED}`);
        if (!response.ok) throw statusError(response, clip(collapse(redact(bytes.toString())), 300));
        if (!isUtf8(bytes)) throw unreadable("the response is not UTF-8 text");
        const said = decodeText(bytes, "the response");
        const type = response.headers.get("content-type") ?? "";
        try {
          return replyFromBody(said, type, paths);
        } catch (error) {
          // Checks see the reply as sent. A message is made again with keys hidden, as it may cut one in half.
          replyFromBody(redact(said), type, paths);
          throw error;
        }
      },
    };
  },
});
