import { createAimd } from "./aimd.ts";

/** A call's place in flight. */
export interface Slot {
  /** How many times the limiter had backed off by then. Refusals of calls sent together count as one. */
  episode: number;
}

export interface Limiter {
  /** The most calls that it will ever allow at once. */
  max: number;
  /** A slot at once, if one is free and nobody is waiting. */
  take(): Slot | undefined;
  /** The next free slot, or undefined once the signal is aborted. A call that was refused goes first. */
  wait(signal: AbortSignal, first: boolean): Promise<Slot | undefined>;
  succeeded(latency: number): void;
  /** The call failed in a way that says nothing about capacity. */
  release(): void;
  /** The provider refused the call: everyone pauses, then goes slower. Returns the pause in milliseconds. */
  throttled(slot: Slot, hint?: number): number;
  /** Whether any call has ever got through; and how many rounds in a row were refused whole, over how long. */
  health(): { advanced: boolean; stalls: number; stalled_ms: number };
}

interface Waiter {
  signal: AbortSignal;
  resolve(slot: Slot | undefined): void;
}

/** A provider that keeps refusing whole rounds is tried with this many calls at once. */
const PROBES = 4;

/** The wait after `failures` failures in a row: half a second, doubling, and jittered so that clients drift apart. */
export function backoff(failures: number): number {
  return Math.min(15_000, 500 * 2 ** failures) * (1 - Math.random() / 4);
}

/** Queues one provider's calls, and lets them go as its limit, its pace and its hints allow. aimd.ts sets the first two. */
export function createLimiter(start: number, max: number): Limiter {
  const aimd = createAimd(start, max);
  const queue: Waiter[] = [];
  const watched = new WeakSet<AbortSignal>();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let inFlight = 0;
  let episode = 0;
  /** No call starts before this time. */
  let nextStart = 0;
  /** How long the latest answer took, and whether a refusal has come since. */
  let latency: number | undefined;
  let justRefused = false;
  /** Rounds in a row that were refused whole, and when the first was. */
  let stalls = 0;
  let stalledAt = 0;

  function take(): Slot | undefined {
    if (inFlight >= Math.min(aimd.limit(), stalls > 1 ? PROBES : max)) return undefined;
    const now = performance.now();
    if (now < nextStart) {
      timer ??= setTimeout(wake, nextStart - now);
      return undefined;
    }
    // A timer that fired late is made up for, but idle time is not saved up for a burst.
    nextStart = Math.max(nextStart, now - 2) + aimd.gap();
    inFlight++;
    return { episode };
  }

  function drain(): void {
    for (let slot; queue.length && (slot = take());) queue.shift()!.resolve(slot);
  }

  function wake(): void {
    timer = undefined;
    drain();
  }

  function dropAborted(): void {
    for (const waiter of queue.splice(0)) {
      if (waiter.signal.aborted) waiter.resolve(undefined);
      else queue.push(waiter);
    }
    if (queue.length) return;
    clearTimeout(timer);
    timer = undefined;
  }

  /** How long every call waits after a refusal. */
  function pauseFor(hint: number | undefined): number {
    // A hint that keeps proving too short is stretched.
    if (hint !== undefined) return Math.max(hint, stalls > 1 ? backoff(stalls - 4) : 0);
    if (stalls || latency === undefined) return backoff(stalls);
    // One refusal holds nobody up. A second in a row lets the calls in flight end.
    return justRefused ? Math.min(latency, 1000) : 0;
  }

  return {
    max,
    take: () => (queue.length ? undefined : take()),
    wait(signal, first) {
      if (signal.aborted) return Promise.resolve(undefined);
      if (!watched.has(signal)) signal.addEventListener("abort", dropAborted, { once: true });
      watched.add(signal);
      return new Promise((resolve) => {
        if (first) queue.unshift({ signal, resolve });
        else queue.push({ signal, resolve });
        drain();
      });
    },
    succeeded(took) {
      inFlight--;
      stalls = 0;
      justRefused = false;
      latency = took;
      aimd.answered(took, performance.now());
      drain();
    },
    release() {
      inFlight--;
      drain();
    },
    throttled(slot, hint) {
      const now = performance.now();
      const pause = pauseFor(hint);
      inFlight--;
      justRefused = true;
      nextStart = Math.max(nextStart, now + pause);
      if (slot.episode === episode) {
        episode++;
        aimd.backOff(inFlight, pause, now);
      } else aimd.alsoRefused();
      // While other calls are still being answered, the run is advancing.
      if (!inFlight && !stalls++) stalledAt = now;
      drain();
      return pause;
    },
    health: () => ({ advanced: latency !== undefined, stalls, stalled_ms: stalls && performance.now() - stalledAt }),
  };
}
