// How many calls to allow at once: TCP's congestion control (AIMD), with a refusal as the lost packet.
//
// 1. Slow start. Each answer doubles the limit. The first refusal cuts it to the calls that got in.
// 2. Multiplicative decrease. If refusals go on, it is cut to the rate that is getting in, as in TCP Westwood. Calls are
//    paced from then on, so the limit fits a rate as well as a cap on calls at once, and may be less than 1.
// 3. Additive increase. After a quiet period it rises by one each round, and steps back at the next refusal.
// 4. Undo. If refusals go on far below a rate that the provider has delivered, we are not their cause. It starts again,
//    and ignores that share of them.

/** A quiet period is this many answers in a row, and this many times the pause that the last refusal cost. */
const QUIET = { answers: 20, pauses: 10 };
/** A rate is measured over a round or more, and at least this many calls that got in, or as many refusals. */
const SAMPLE = 10;
const CUT = {
  /** The share of the measured rate that a cut aims for. */
  measured: 0.95,
  /** The least share of the limit that one cut leaves. */
  deepest: 0.25,
  /** The share that is left of a limit that rose too far. */
  stepBack: 0.85,
};
const NOISE = {
  /** Refusals are noise if they go on at under this share of the delivered rate, */
  rate: 0.5,
  /** and are under this share of the calls. */
  refused: 0.25,
  /** Their share may then grow by this much before they count again. */
  margin: 0.2,
};

export interface Aimd {
  /** How many calls may be in flight. */
  limit(): number;
  /** The least time between the starts of two calls, in milliseconds. */
  gap(): number;
  answered(latency: number, now: number): void;
  /** The first refusal of a round, which left `inFlight` calls running and costs everyone a `pause`. */
  backOff(inFlight: number, pause: number, now: number): void;
  /** Another refusal of a call that was sent before the last back-off. */
  alsoRefused(): void;
}

/** When the limit was last cut, and the counts at that time. */
interface Cut {
  at: number;
  answers: number;
  refusals: number;
  /** The calls that were running. Some may yet be refused, and the cut is then worked out again without them. */
  inFlight: number;
  /** The limit before it. */
  from: number;
  /** The rate that had got in since the cut before, as calls in flight, if it was cut to that. */
  rate?: number;
}

export function createAimd(start: number, max: number): Aimd {
  let limit = start;
  let answers = 0;
  let refusals = 0;
  /** Moving means: of the time that an answer takes, and of the share of calls that are refused. */
  let latency = 0;
  let refused = 0;
  /** Undefined during slow start. */
  let cut: Cut | undefined;
  /** Works out the latest cut again, until a call that was sent after it is refused. */
  let redoCut: (() => void) | undefined;
  /** The limit may rise once this time and this count of answers have passed. */
  let quiet = { until: 0, answers: 0 };
  /** Where the limit stood before it began to rise, if it has risen since the last cut. */
  let roseFrom: number | undefined;
  /** The best rate measured on the way down, as calls in flight. Calls are paced once there is one. */
  let delivered = 0;
  /** The share of refusals that is ignored as noise. */
  let tolerated = 0;

  function countRefusal(): void {
    refusals++;
    refused += (1 - refused) / 32;
  }

  function cutToWhatGotIn({ from, inFlight }: Cut): void {
    // A round that was refused whole shows only that the provider is down.
    limit = inFlight ? Math.min(from, inFlight) : from;
  }

  function cutToMeasuredRate(last: Cut, next: Cut): void {
    const gotIn = next.answers + next.inFlight - last.answers - last.inFlight;
    // Little's law: the calls in flight are their rate times the time that each takes.
    next.rate = gotIn > 1 ? (gotIn / (next.at - last.at)) * latency : undefined;
    // However far it falls, a call goes every half minute.
    const floor = Math.max(next.from * CUT.deepest, latency / 30_000);
    limit = next.rate ? Math.max(floor, Math.min(next.from, next.rate) * CUT.measured) : next.from;
  }

  /** Whether enough has happened since a cut to measure a rate. */
  const canMeasure = (last: Cut, now: number): boolean =>
    now > last.at + latency && Math.max(answers - last.answers - last.inFlight, refusals - last.refusals) >= SAMPLE;

  return {
    limit: () => Math.max(1, Math.round(limit)),
    gap() {
      if (delivered || cut?.rate) return limit < max ? latency / limit : 0;
      // Calls that may be refused are spread over a quarter of a round, so that the first refusal stops the rest.
      const spread = latency / max / 4;
      if (cut) return limit < max ? Math.max(1, spread) : 0;
      return start < max && answers < max ? spread : 0;
    },
    answered(took, now) {
      latency = answers++ ? latency + (took - latency) / 8 : took;
      refused -= refused / 32;
      if (!cut) limit = Math.min(max, limit * 2);
      if (!cut || answers <= quiet.answers || now < quiet.until) return;
      roseFrom ??= limit;
      // A round is `limit` answers. Under a small limit, a whole call a round would be too large a step.
      limit = Math.min(max, limit + Math.min(1 / limit, limit / 50));
    },
    backOff(inFlight, pause, now) {
      countRefusal();
      redoCut = undefined;
      delivered = Math.max(delivered, cut?.rate ?? 0);
      // Step 4.
      if (limit < delivered * NOISE.rate && refused < NOISE.refused)
        [cut, delivered, tolerated] = [undefined, 0, refused + NOISE.margin];
      if (refused < tolerated) return;
      tolerated = 0;
      quiet = { until: now + Math.min(QUIET.pauses * pause, 60_000), answers: answers + inFlight + QUIET.answers };
      const last = cut;
      if (last && !roseFrom && !canMeasure(last, now)) return;
      const next = (cut = { at: now, answers, refusals, inFlight, from: limit });
      // Steps 1, 3 and 2.
      if (!last) redoCut = () => cutToWhatGotIn(next);
      else if (roseFrom) limit = Math.max(roseFrom, limit * CUT.stepBack);
      else redoCut = () => cutToMeasuredRate(last, next);
      roseFrom = undefined;
      redoCut?.();
    },
    alsoRefused() {
      countRefusal();
      if (!redoCut || !cut?.inFlight) return;
      cut.inFlight--;
      redoCut();
      // The very first round was refused whole, so slow start begins again.
      if (!answers && !cut.inFlight) cut = undefined;
    },
  };
}
