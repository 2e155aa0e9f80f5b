// The ways in which providers ration calls, for a server or a simulation to ask as each call arrives.

/** Undefined lets the call in. A number refuses it, and is the milliseconds that a hint would name. */
export type Ration = (now: number, inFlight: number) => number | undefined;

export const atOnce =
  (most: number): Ration =>
  (_now, inFlight) =>
    inFlight < most ? undefined : 1000;

/** A bucket that refills steadily and holds one second's calls, as Anthropic and OpenAI describe theirs. */
export function perMinute(calls: number): Ration {
  const size = Math.max(1, calls / 60);
  let [left, at] = [size, 0];
  return (now) => {
    [left, at] = [Math.min(size, left + ((now - at) * calls) / 60_000), now];
    return left >= 1 ? void left-- : ((1 - left) * 60_000) / calls;
  };
}

/** An allowance that comes back whole at the end of each window. */
export function perWindow(calls: number, ms: number): Ration {
  let [left, ends] = [0, -Infinity];
  return (now) => {
    if (now >= ends) [left, ends] = [calls, now + ms];
    return left ? void left-- : ends - now;
  };
}

/** Refusals that have nothing to do with the caller. */
export const atRandom =
  (share: number, random: () => number): Ration =>
  () =>
    random() < share ? 1000 : undefined;
