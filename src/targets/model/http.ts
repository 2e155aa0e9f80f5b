import { ofetch } from "ofetch";
import { MAX_REPLY_BYTES } from "../../lib/files.ts";
import { codeOf, messageOf } from "../../lib/problems.ts";
import { readBody } from "../response.ts";
import { CallError } from "../types.ts";
import type { Endpoint } from "./endpoint.ts";
import { failure } from "./errors.ts";
import { PROVIDERS } from "./providers.ts";

export interface Http {
  /** Posts a body, or gets the URL without one, and gives the text of a 2xx. Any other end is a CallError. */
  text(url: string, body: string | FormData | undefined, signal: AbortSignal): Promise<string>;
  /** Gets a file of any size, line by line. */
  lines(url: string, signal: AbortSignal): AsyncIterable<string>;
}

/** Past this, setTimeout overflows and fires at once. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;

/**
 * Deadlines that cover the body as well as the headers. A signal and a timer for each call are a tenth of its cost, so
 * calls that start together share theirs: each gets its whole time, and at most 2% more.
 */
function deadlines(ms: number): (run: AbortSignal) => { signal: AbortSignal; timeout: AbortSignal } {
  const slack = Math.min(1000, ms / 50);
  let shared: { run: AbortSignal; signal: AbortSignal; timeout: AbortSignal; until: number; uses: number } | undefined;
  return (run) => {
    const now = performance.now();
    // Node warns of a leak once a signal has 1,500 listeners.
    if (shared?.run === run && now < shared.until && shared.uses++ < 500) return shared;
    const timeout = AbortSignal.timeout(Math.min(Math.ceil(ms + slack), LONGEST_TIMER_MS));
    return (shared = { run, signal: AbortSignal.any([run, timeout]), timeout, until: now + slack, uses: 0 });
  };
}

const tooLarge = () => new CallError("parse", "error", "the reply is larger than the limit of 16 MB");

/** A body of a stated size is read in one go, which is much the quicker. Any other is counted as it comes. */
function readCapped(response: Response): Promise<string> {
  const length = response.headers.get("content-length");
  const bounded = length !== null && +length <= MAX_REPLY_BYTES && !response.headers.has("content-encoding");
  return bounded ? response.text() : readCounting(response);
}

async function readCounting(response: Response): Promise<string> {
  const bytes = await readBody(response);
  if (!bytes) throw tooLarge();
  return new TextDecoder().decode(bytes);
}

export function createHttp(endpoint: Endpoint): Http {
  const deadline = deadlines(endpoint.timeout_s * 1000);
  const { "content-type": _json, ...formHeaders } = endpoint.headers;
  let headers: Headers | undefined;

  function send(url: string, body: string | FormData | undefined, signal: AbortSignal): Promise<Response> {
    const options = {
      method: body === undefined ? "GET" : "POST",
      headers: body instanceof FormData ? formHeaders : (headers ??= new Headers(endpoint.headers)),
      body,
      signal,
      // Fetch drops Authorization when it follows a redirect to another host, but not the other headers that hold keys.
      redirect: "manual" as const,
      // Without this, Bun gives up after 300 s of silence whatever the signal allows.
      timeout: false as never,
    };
    // ofetch's own steps would add a sixth to the cost of a request, and retries and parsing are ours anyway.
    return ofetch.native(url, options);
  }

  function broken(error: unknown, run: AbortSignal, timeout: AbortSignal): CallError {
    if (error instanceof CallError) return error;
    if (run.aborted) return new CallError("transport", "error", "interrupted");
    const { provider, timeout_s, shown } = endpoint;
    if (timeout.aborted) {
      const cure = `raise timeout_s under [providers.${provider}] if it needs longer`;
      const message = `${provider} timed out: no whole reply within ${timeout_s} s; ${cure}`;
      // The cause tells a budget that the request got there, and may be billed.
      return Object.assign(new CallError("transport", "retry", message), { cause: timeout.reason });
    }
    // The outer messages quote the whole URL; the innermost says what happened.
    let cause = error;
    while (cause instanceof Error && cause.cause) cause = cause.cause;
    const code = codeOf(cause);
    const what = code && /refused/i.test(code) ? "connection refused" : messageOf(cause).split(". ")[0] || code;
    const cure = PROVIDERS.get(provider)?.local ? "; is the server running?" : "";
    return new CallError("transport", "retry", endpoint.redact(`no reply from ${shown}: ${what}${cure}`));
  }

  return {
    async text(url, body, run) {
      const { signal, timeout } = deadline(run);
      try {
        const response = await send(url, body, signal);
        const text = await readCapped(response);
        if (response.ok) return text;
        throw failure(endpoint, response.status, text, response.headers);
      } catch (error) {
        throw broken(error, run, timeout);
      }
    },

    async *lines(url, run) {
      const { signal, timeout } = deadline(run);
      try {
        const response = await send(url, undefined, signal);
        if (!response.ok) throw failure(endpoint, response.status, await readCapped(response), response.headers);
        const decoder = new TextDecoder();
        let rest = "";
        for await (const chunk of response.body ?? []) {
          const lines = decoder.decode(chunk, { stream: true }).split("\n");
          lines[0] = rest + lines[0];
          rest = lines.pop()!;
          if (rest.length > MAX_REPLY_BYTES) throw tooLarge();
          yield* lines;
        }
        yield rest;
      } catch (error) {
        throw broken(error, run, timeout);
      }
    },
  };
}
