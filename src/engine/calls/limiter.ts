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

/** How many answers in a row show that a retreat has worked. */
const CALM = 50;
/** Under this many calls at once, it takes more to show it. */
const CRAWL = 4;

/** The wait after `failures` failures in a row: half a second, doubling, and jittered so that clients drift apart. */
export function backoff(failures: number): number {
  return Math.min(15_000, 500 * 2 ** failures) * (1 - Math.random() / 4);
}

/**
 * Finds how fast a provider will go. The limit doubles each round until the first refusal. From then on it is also a
 * pace (one start per latency / limit), so it can fit a rate limit as well as a cap on calls at once, even below 1.
 */
export function createLimiter(start: number, max: number): Limiter {
  const queue: Waiter[] = [];
  const watched = new WeakSet<AbortSignal>();
  let timer: ReturnType<typeof setTimeout> | undefined;
  let limit = start;
  let active = 0;
  let nextStart = 0;
  /** Moving means: of the time that an answer takes, and of the share of calls refused. */
  let latency = 0;
  let refused = 0;
  /** Answers in all, and since the last refusal. */
  let answers = 0;
  let streak = 0;
  /** Rounds in a row that were refused whole, and when the first was. */
  let stalls = 0;
  let stalledAt = 0;
  /** The latest back-off: its number, the least that it may cut to, the calls then let in, and when it may be eased. */
  let episode = 0;
  let floor = 0;
  let admitted = 0;
  let holdUntil = 0;
  /** Where the present retreat began, and what has happened since. */
  let retreat = { limit: 0, episode: 0, answers: 0, refusals: 0 };
  /** The share of calls that is refused however slowly we go, where that has been seen. */
  let noise = 0;

  function take(): Slot | undefined {
    if (active >= Math.max(1, Math.round(limit))) return undefined;
    if (episode) {
      const now = performance.now();
      if (now < nextStart) {
        timer ??= setTimeout(wake, nextStart - now);
        return undefined;
      }
      const gap = limit >= max ? 0 : latency / limit;
      // A late timer may be made up for, but idle time is not saved up into a burst.
      nextStart = Math.max(nextStart, now - Math.min(gap * 4, 20)) + gap;
    }
    active++;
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

  function beginRetreat(): void {
    retreat = { limit, episode, answers, refusals: 0 };
  }

  function slowDown(pause: number, now: number): void {
    episode++;
    [floor, admitted] = [limit, active];
    // A provider that answers nothing is waited for. That says nothing of how fast it will go afterwards.
    if (stalls > 1 || (stalls && !answers) || (noise && refused < noise + 0.2)) return;
    // A calm spell may be luck, and retreats begun afresh after each would end in a crawl.
    const over = streak > CALM && (limit >= CRAWL || now > holdUntil);
    if (noise || over || !retreat.limit) beginRetreat();
    noise = 0;
    // Every pause idles the whole run, so the longer it was, the longer before another is risked.
    holdUntil = now + Math.min(11 * pause, 60_000);
    // However hard it is cut, a call goes every half minute.
    floor = Math.max(limit / 2, latency / 30_000, 0.0001);
    limit = Math.max(floor, limit * (1 - Math.max(0.1, refused)));
    if (limit > retreat.limit / 3) return;
    // Had we been the cause of so few refusals, a third of the pace would have ended them.
    const calls = answers - retreat.answers + retreat.refusals;
    if (retreat.refusals > calls * 0.3 + 2) return beginRetreat();
    limit = retreat.limit / 3;
    if (calls >= CALM) noise = retreat.refusals / calls;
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
      streak++;
      stalls = 0;
      refused -= refused / 32;
      latency = answers++ ? latency + (took - latency) / 8 : took;
      if (!episode) limit = Math.min(max, limit + 1);
      else if (noise || (streak > CALM && performance.now() > holdUntil)) limit = Math.min(max, limit * 1.02);
      drain();
    },
    release() {
      active--;
      drain();
    },
    throttled(slot, hint) {
      const now = performance.now();
      // With no hint, a lone refusal holds nobody up, and a second lets the calls in flight end. Hints that keep
      // proving too short are stretched.
      const guess = stalls || !answers ? backoff(stalls) : streak ? 0 : Math.min(latency, 1000);
      const pause = hint === undefined ? guess : Math.max(hint, stalls > 1 ? backoff(stalls - 4) : 0);
      refused += (1 - refused) / 32;
      if (slot.episode === episode) slowDown(pause, now);
      // A retreat may begin at a cap on calls at once, which the number that got in gives away.
      if (slot.episode === episode - 1 && retreat.episode === episode && --admitted)
        limit = Math.min(limit, Math.max(floor, admitted * 0.92));
      if (!stalls) retreat.refusals++;
      streak = 0;
      nextStart = Math.max(nextStart, now + pause);
      // While other calls are still being answered, the run is advancing.
      if (--active === 0 && !stalls++) stalledAt = now;
      drain();
      return pause;
    },
    health: () => ({ advanced: answers > 0, stalls, stalled_ms: stalls && performance.now() - stalledAt }),
  };
}
