import type { Reply } from "../core/reply.ts";
import { faultOf, toData, whole } from "../lib/process/returned.ts";
import { after, INTERRUPTED, onAbort, timedOut } from "../lib/wait.ts";
import { replyFromValue } from "./agent-reply.ts";
import { agentFault, CallError, type Request } from "./types.ts";

/**
 * Calls a user's code in our own process, and reads what it returns. Such code cannot be killed: on a timeout or an
 * interrupt its signal is aborted, and we stop waiting for it.
 */
export async function callInProcess(
  label: string,
  request: Request,
  timeout_ms: number,
  run: (signal: AbortSignal) => unknown,
): Promise<Reply> {
  const interrupted = () => agentFault(`${label} ${INTERRUPTED}`);
  const late = () => new CallError("timeout", "error", `${label} ${timedOut(timeout_ms)}`);
  if (request.signal.aborted) throw interrupted();
  const control = new AbortController();
  const stopped = new Promise<never>((_, reject) => (control.signal.onabort = () => reject(control.signal.reason)));
  const timer = after(timeout_ms, () => control.abort(late()));
  const forget = onAbort(request.signal, () => control.abort(interrupted()));
  const started = performance.now();
  try {
    const answered = (async () => whole(await run(control.signal)))();
    const value = await Promise.race([stopped, answered]);
    // Code that never yields keeps the timer from firing.
    if (performance.now() - started > timeout_ms) throw late();
    return replyFromValue(toData(value, true), request);
  } catch (error) {
    throw error instanceof CallError ? error : agentFault(`${label} ${faultOf(error)}`);
  } finally {
    clearTimeout(timer);
    forget();
  }
}
