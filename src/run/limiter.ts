/** A call's place in flight. */
export interface Slot {
  /** How many were in flight once it started, itself included. */
  crowd: number;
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
  /** Whether any call has ever got through, and how many rounds in a row were refused whole. */
  health(): { advanced: boolean; stalls: number };
}

interface Waiter {
  signal: AbortSignal;
  resolve(slot: Slot | undefined): void;
}

/** The wait after `failures` failures in a row: half a second, doubling, and jittered so that clients drift apart. */
export function backoff(failures: number): number {
  return Math.min(30_000, 500 * 2 ** failures) * (1 - Math.random() / 4);
}

/**
 * Finds how fast a provider will go. The limit doubles each round until the first refusal. From then on it is also a
 * pace (one start per latency / limit), so it can fit a rate limit as well as a cap on calls at once, even below 1.
 */
export function createLimiter(start: number, max: number): Limiter {
  const queue: Waiter[] = [];
  const watched = new WeakSet<AbortSignal>();
  let limit = start;
  let active = 0;
  let latency = 0;
  let nextStart = 0;
  let timer: ReturnType<typeof setTimeout> | undefined;
  let stalls = 0;
  let successes = 0;
  /** The latest back-off: when it was, the least it may cut to, and until when a new refusal counts as a repeat. */
  let episode = { number: 0, at: 0, successes: 0, floor: 0, until: 0, ceiling: false, longest: 0 };

  function take(): Slot | undefined {
    if (active >= Math.max(1, Math.round(limit))) return undefined;
    if (episode.number) {
      const now = performance.now();
      if (now < nextStart) {
        timer ??= setTimeout(() => ((timer = undefined), drain()), nextStart - now);
        return undefined;
      }
      const gap = limit >= max ? 0 : Math.min(latency / limit, episode.longest);
      // A late timer may be made up for, but idle time is not saved up into a burst.
      nextStart = Math.max(nextStart, now - Math.min(gap * 4, 20)) + gap;
    }
    return { crowd: ++active, episode: episode.number };
  }

  function drain(): void {
    for (let slot; queue.length && (slot = take());) queue.shift()!.resolve(slot);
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

  function backOff(slot: Slot, pause: number, now: number): void {
    const repeat = now < episode.until;
    const floor = Math.max(limit / 2, 0.01);
    // A refusal soon after the last is a limit on rate: settle at what got through between the two. A lone one is
    // taken for a ceiling on calls at once: stay just under it, and long enough to make up for the pause.
    const sustained = ((successes - episode.successes) * latency) / (now - episode.at);
    limit = Math.max(floor, Math.min(limit, repeat ? sustained : slot.crowd - 1) * 0.9);
    const until = now + pause + Math.max(Math.min(10 * pause, 60_000), 3 * latency);
    const longest = Math.max(episode.longest, pause);
    episode = { number: episode.number + 1, at: now, successes, floor, until, ceiling: !repeat, longest };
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
      active--;
      stalls = 0;
      latency = successes++ ? latency + (took - latency) / 8 : took;
      if (!episode.number) limit = Math.min(max, limit + 1);
      else if (performance.now() > episode.until) limit = Math.min(max, limit * 1.02);
      else if (!episode.ceiling) limit = Math.min(max, limit * 1.005);
      drain();
    },
    release() {
      active--;
      drain();
    },
    throttled(slot, hint) {
      const now = performance.now();
      const pause = hint ?? backoff(stalls + 1);
      if (slot.episode === episode.number) backOff(slot, pause, now);
      else if (episode.ceiling) limit = Math.max(episode.floor, Math.min(limit, (slot.crowd - 1) * 0.9));
      nextStart = Math.max(nextStart, now + pause);
      // While other calls are still being answered, the run is advancing.
      if (--active === 0) stalls++;
      drain();
      return pause;
    },
    health: () => ({ advanced: successes > 0, stalls }),
  };
}
