import type { Settings } from "../../config/schema.ts";
import type { Reply, Usage } from "../../core/reply.ts";
import { cached } from "../../lib/collections.ts";
import { messageOf } from "../../lib/problems.ts";
import { CallError, type Request, type Target } from "../../targets/types.ts";
import type { Session } from "../session.ts";
import { type Account, charge } from "./account.ts";
import type { Demand } from "./allowance.ts";
import type { Cache } from "./cache.ts";
import { backoff, type Limiter } from "./limiter.ts";

/** A provider that asks for a longer wait has ended the run for today. */
const LONGEST_WAIT_MS = 5 * 60_000;
/** Whole rounds of refusals that a provider which did answer is allowed. */
const PATIENCE = 7;
/** A 429 that names no wait may be a limit by the minute, so it is borne for longer than one. */
const WINDOW_MS = 61_000;
/** A call refused this often while others pass is refused for what it is, such as its size. */
const MOST_THROTTLES = 25;

/** Makes one run's calls: through the shared limiter, with retries, within the budget. */
export interface Caller {
  /** `accept` may refuse a reply by throwing, which keeps it out of the cache. */
  call(target: Target, request: Request, account: Account, accept?: (reply: Reply) => void): Promise<Reply>;
  limiter(target: Target): Limiter;
  /** Under a budget or a cap: runs a trial when there is room for it. */
  admit?(demand: Demand, trial: () => Promise<void>): Promise<void>;
  /** Starts no more trials; those under way may finish. */
  close(reason?: string): void;
  /** Sends nothing more at all; calls in flight may finish. */
  halt(reason: string): void;
  /** Stops listening for the user's interruption, which halts it. */
  end(): void;
  closed: AbortSignal;
  /** Why the run ended early, if it did. */
  reason?: string;
}

/** The first call goes alone where it `warms` the provider's prompt cache. */
export function createCaller(session: Session, settings: Settings["run"], cache?: Cache, warms = false): Caller {
  const { retries, budget, max_calls } = settings;
  const { spent } = session;
  const closing = new AbortController();
  const halting = new AbortController();
  const limiters = new Map<Target, Limiter>();
  const refusedHere = new Map<Target, CallError>();
  const limited = budget !== undefined || max_calls !== undefined;
  let alone = warms;
  let first: Promise<unknown> | undefined;

  async function settle(target: Target, account: Account, usage?: Usage, billed?: number): Promise<number | undefined> {
    const cost = billed ?? (usage && (await target.price?.(usage)));
    charge(account, usage, cost);
    if (budget === undefined) return cost;
    if (cost !== undefined) spent.paid(target, cost);
    else caller.halt(`${target.name} gave no price or usage, so the budget cannot be kept`);
    return cost;
  }

  /** The error that ends the run, where waiting out a refusal is of no more use. */
  function despair(limiter: Limiter, fault: CallError): CallError | undefined {
    const { advanced, stalls, stalled_ms } = limiter.health();
    const { kind, message, wait_ms } = fault;
    if (wait_ms !== undefined && wait_ms > LONGEST_WAIT_MS)
      return new CallError(kind, "stop", `${message} (it asks for a wait of ${Math.round(wait_ms / 60_000)} minutes)`);
    if (stalls <= (advanced || !retries ? Math.max(retries, PATIENCE) : retries)) return undefined;
    if (retries && kind === "rate_limit" && wait_ms === undefined && stalled_ms < WINDOW_MS) return undefined;
    return new CallError(kind, "stop", `${message} (it keeps refusing)`);
  }

  async function send(target: Target, request: Request, account: Account, fresh: boolean): Promise<Reply> {
    const limiter = caller.limiter(target);
    const prices = budget === undefined ? undefined : spent.pricesOf(target);
    let last: CallError | undefined;
    for (let failures = 0, throttles = 0, since = 0; ;) {
      const gate = fresh && !last ? closing.signal : halting.signal;
      const slot = limiter.take() ?? (await limiter.wait(gate, !!last || !fresh));
      const dead = session.dead.get(target) ?? refusedHere.get(target);
      const over = limited && slot && !dead && !gate.aborted && spent.exhausted(target, settings);
      if (over) caller.halt(over);
      if (!slot || dead || gate.aborted) {
        if (slot) limiter.release();
        throw last ?? (gate.aborted ? new Halted(caller.reason) : dead);
      }

      const started = performance.now();
      if (last) account.wait += started - since;
      account.calls++;
      spent.calls++;
      if (prices) prices.pending++;
      try {
        const reply = await target.call(request);
        const elapsed = performance.now() - started;
        reply.cost = await settle(target, account, reply.usage, reply.cost);
        if (prices) prices.pending--;
        limiter.succeeded(elapsed);
        account.answers++;
        if (!target.replays) reply.elapsed ??= elapsed;
        return reply;
      } catch (error) {
        since = performance.now();
        last = asCallError(error);
        if (last.usage) await settle(target, account, last.usage);
        else if (prices) await spent.lost(target, request, last);
        if (prices) prices.pending--;
      }

      if (last.remedy === "throttle") {
        // Other runs share the limiter, and must not sit out a wait that this one will not.
        const ms = limiter.throttled(slot, (last.wait_ms ?? 0) > LONGEST_WAIT_MS ? 0 : last.wait_ms);
        const end = despair(limiter, last);
        if (end) session.dead.set(target, end);
        // Those that follow wait, even where this call is not tried again.
        if (ms && !end) session.emit({ type: "wait", target: target.name, ms });
        // A refusal uses up no retry, as long as other calls get through.
        if (end || !retries || ++throttles >= MOST_THROTTLES) throw end ?? last;
        continue;
      }
      // Marked before the slot is freed, so that whoever takes it next sends nothing. A refused request may be the
      // fault of this suite's tools, so other suites go on.
      if (last.remedy === "stop") (last.kind === "request" ? refusedHere : session.dead).set(target, last);
      limiter.release();
      if (session.signal.aborted) throw new Halted(caller.reason);
      const ms = last.wait_ms ?? backoff(failures);
      if (last.remedy !== "retry" || failures++ >= retries || ms > LONGEST_WAIT_MS) throw last;
      await sleep(ms, halting.signal);
    }
  }

  const caller: Caller = {
    closed: closing.signal,
    end: () => session.signal.removeEventListener("abort", interrupt),
    admit: limited ? (demand, trial) => spent.admit(demand, settings, trial) : undefined,
    close(reason) {
      caller.reason ??= reason;
      closing.abort();
    },
    halt(reason) {
      caller.close(reason);
      halting.abort();
    },
    limiter(target) {
      return cached(limiters, target, () => session.limiter(target, settings.concurrency));
    },
    async call(target, request, account, accept) {
      const entry = cache?.entry(target, request);
      const stored = entry?.read(accept);
      if (stored) {
        account.replayed++;
        return stored;
      }
      const opening = session.open(target);
      if (opening) await opening.catch((error: unknown) => Promise.reject(asCallError(error, "stop")));
      if (alone && first) await first;
      // Under a budget, calls to each target and judge go one at a time until one has shown its price.
      const prices = budget === undefined ? undefined : spent.pricesOf(target);
      while (prices?.scout && !prices.priced) await prices.scout;
      const sent = send(target, request, account, !accept && !account.calls);
      if (prices && !prices.priced) prices.scout = sent.catch(() => {}).then(() => (prices.scout = undefined));
      first ??= sent.catch(() => {}).then(() => (alone = false));
      const reply = await sent;
      accept?.(reply);
      entry?.write(reply);
      return reply;
    },
  };
  const interrupt = (): void => caller.halt("interrupted");
  if (session.signal.aborted) interrupt();
  session.signal.addEventListener("abort", interrupt);
  return caller;
}

/** The run stopped before this call was sent. Its remedy is `stop`, so that checks pass it on. */
export class Halted extends CallError {
  constructor(reason = "the run stopped") {
    super("stopped", "stop", reason);
  }
}

export function asCallError(error: unknown, remedy: "error" | "stop" = "error"): CallError {
  return error instanceof CallError ? error : new CallError("internal", remedy, messageOf(error));
}

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return process
    .getBuiltinModule("node:timers/promises")
    .setTimeout(ms, undefined, { signal })
    .catch(() => {});
}
