import { CallError, type Target } from "../../targets/types.ts";
import type { Session } from "../session.ts";
import type { Limiter } from "./limiter.ts";
import { LONGEST_WAIT_MS } from "./retry.ts";
import { asCallError, Halted, type Middleware, type Stopper } from "./types.ts";

/** How many whole rounds of refusals are borne from a provider that did answer earlier. */
const PATIENCE = 7;
/** A 429 that names no wait may be a limit by the minute, so it is borne for longer than one. */
const WINDOW_MS = 61_000;

/** The error that ends the run, where waiting out a refusal is of no more use. */
function giveUp(limiter: Limiter, { kind, message, wait_ms }: CallError, retries: number): CallError | undefined {
  const { advanced, stalls, stalled_ms } = limiter.health();
  if (wait_ms !== undefined && wait_ms > LONGEST_WAIT_MS)
    return new CallError(kind, "stop", `${message} (it asks for a wait of ${Math.round(wait_ms / 60_000)} minutes)`);
  if (stalls <= (advanced || !retries ? Math.max(retries, PATIENCE) : retries)) return undefined;
  if (retries && kind === "rate_limit" && wait_ms === undefined && stalled_ms < WINDOW_MS) return undefined;
  return new CallError(kind, "stop", `${message} (it keeps refusing)`);
}

/** Gives each attempt a slot in its provider's limiter, and sends nothing to a target that has failed for good. */
export function limiting(
  session: Session,
  retries: number,
  run: Stopper & { limiter(target: Target): Limiter },
): Middleware {
  /** A request that is refused may be the fault of this suite's tools, so other suites go on. */
  const refusedHere = new Map<Target, CallError>();
  return (next) => async (call) => {
    const { target, account, accept, waitingSince } = call;
    const limiter = run.limiter(target);
    // A trial that is under way goes first, and may finish after the run has closed.
    const underWay = !!accept || account.answers > 0 || waitingSince !== undefined;
    const stop = underWay ? run.halted : run.closed;
    const slot = limiter.take() ?? (await limiter.wait(stop, underWay));
    const dead = session.dead.get(target) ?? refusedHere.get(target);
    if (!slot || dead || stop.aborted) {
      if (slot) limiter.release();
      throw stop.aborted ? new Halted(run.reason) : dead;
    }

    const started = performance.now();
    if (waitingSince !== undefined) account.wait += started - waitingSince;
    try {
      const reply = await next(call);
      limiter.succeeded(performance.now() - started);
      return reply;
    } catch (error) {
      const fault = asCallError(error);
      if (fault.remedy !== "throttle") {
        // Marked before the slot is freed, so that whoever takes it next sends nothing.
        if (fault.remedy === "stop" && !(fault instanceof Halted))
          (fault.kind === "request" ? refusedHere : session.dead).set(target, fault);
        limiter.release();
        throw fault;
      }
      // Other runs share the limiter, and must not sit out a wait that this one will not.
      const ms = limiter.throttled(slot, (fault.wait_ms ?? 0) > LONGEST_WAIT_MS ? 0 : fault.wait_ms);
      const end = giveUp(limiter, fault, retries);
      if (end) session.dead.set(target, end);
      else if (ms) session.emit({ type: "wait", target: target.name, ms });
      throw end ?? fault;
    }
  };
}
