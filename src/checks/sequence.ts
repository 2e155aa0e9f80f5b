import type { Span } from "../core/reply.ts";

// The one matcher of sequences. It knows spans only by their times and by which steps they fit.

/** A step of a pattern. Each Uint8Array has a 1 for every span that qualifies. */
export interface Want {
  fits: Uint8Array;
  /** Those that have its name, whether or not they fit. */
  named: Uint8Array;
  min: number;
  max: number;
  /** A run must hold a span from each of these. */
  holds?: Uint8Array[];
  /** A run may be empty, whatever it would have to hold. */
  may_be_empty?: boolean;
  /** Where it has a choice, it takes as many spans as it can; otherwise as few. */
  greedy?: boolean;
  /** In place of all the above: one span for each of these, in any order, all running at one moment. */
  together?: Uint8Array[];
  tolerance?: number;
}

/** For each step, the spans it matched: for `together`, in the order of its members. A step that missed has none. */
export type Match = (number[] | undefined)[];

export const indexesOf = (fits: Uint8Array): number[] => [...fits.keys()].filter((at) => fits[at]);

const upTo = (from: number, to: number): number[] => Array.from({ length: to - from }, (_, offset) => from + offset);

/** Gives each taker up to its quota of distinct spans. One that took what another needs moves over if it can. */
function share(candidates: number[][], quotaOf: (taker: number) => number): number[][] {
  const owners = new Map<number, number>();
  const cursors = candidates.map(() => 0);
  function take(taker: number, asked: Set<number>): boolean {
    asked.add(taker);
    const list = candidates[taker]!;
    while (owners.has(list[cursors[taker]!]!)) cursors[taker]!++;
    const span =
      list[cursors[taker]!] ?? list.find((each) => !asked.has(owners.get(each)!) && take(owners.get(each)!, asked));
    if (span !== undefined) owners.set(span, taker);
    return span !== undefined;
  }
  for (const [taker, { length }] of candidates.entries()) {
    const quota = quotaOf(taker);
    if (quota <= length) for (let left = quota; left && take(taker, new Set());) left--;
  }
  return candidates.map((list, taker) => list.filter((span) => owners.get(span) === taker));
}

/** One distinct span from each list, or nothing. */
function oneEach(candidates: number[][]): number[] | undefined {
  const chosen = share(candidates, () => 1).flat();
  return chosen.length === candidates.length ? chosen : undefined;
}

const endOf = ({ start, end, elapsed }: Span): number => end ?? start! + (elapsed ?? Number.MAX_VALUE);

/** Whether a span is still going at a moment. Spans that merely touch were not parallel, unless a tolerance says so. */
function running(span: Span, moment: number, tolerance = 0): boolean {
  return typeof span.start === "number" && (tolerance ? moment <= endOf(span) + tolerance : moment < endOf(span));
}

/** The next few spans, if they are the ones wanted together. This is asked at every place, so it does not search. */
function togetherAt({ together, tolerance }: Want, spans: Span[], from: number): number[] | undefined {
  const next = together!.map((_, offset) => from + offset);
  if (!next.every((at) => together!.some((fits) => fits[at]))) return undefined;
  const latest = Math.max(...next.map((at) => spans[at]!.start!));
  if (!next.every((at) => running(spans[at]!, latest, tolerance))) return undefined;
  return oneEach(together!.map((fits) => next.filter((at) => fits[at])));
}

/** The earliest spans from `from` on that are the ones wanted together, whatever lies between them. */
function togetherAfter({ together, tolerance }: Want, spans: Span[], from: number): number[] | undefined {
  const timed = upTo(from, spans.length).filter((at) => typeof spans[at]!.start === "number");
  let open = together!.map((): number[] => []);
  for (const at of timed.sort((a, b) => spans[a]!.start! - spans[b]!.start!)) {
    // Of the spans that fit a member, only the few that end last can matter.
    open = open.map((list, member) =>
      (together![member]![at] ? [...list, at] : list)
        .filter((each) => running(spans[each]!, spans[at]!.start!, tolerance))
        .sort((a, b) => endOf(spans[b]!) - endOf(spans[a]!))
        .slice(0, open.length),
    );
    const chosen = open.every((list) => list.length) && oneEach(open.map((list) => list.toSorted((a, b) => a - b)));
    if (chosen) return chosen;
  }
  return undefined;
}

/** For each place, the next at or after it that has the value; past the end if none has. */
function nextWith(flags: Uint8Array, value: number): Int32Array {
  const next = new Int32Array(flags.length + 2).fill(flags.length);
  for (let at = flags.length - 1; at >= 0; at--) next[at] = flags[at] === value ? at : next[at + 1]!;
  return next;
}

/** The steps match the whole list, in order. The time taken is steps times spans, whatever the wildcards. */
export function matchWhole(wants: Want[], spans: Span[]): Match | undefined {
  const size = spans.length;
  /** For each step and each place where it could begin: where it would end, or -1 if the rest cannot then match. */
  const ends: Int32Array[] = [];
  let viable = new Uint8Array(size + 1);
  viable[size] = 1;
  for (const want of wants.toReversed()) {
    const [misfit, holds] = [nextWith(want.fits, 0), want.holds?.map((each) => nextWith(each, 1)) ?? []];
    const [onward, backward] = [nextWith(viable, 1), nextWith(viable.toReversed(), 1)];
    const end = new Int32Array(size + 1).fill(-1);
    for (let from = 0; from <= size; from++) {
      if (want.together) {
        const to = from + want.together.length;
        if (viable[to] && togetherAt(want, spans, from)) end[from] = to;
        continue;
      }
      const least = holds.reduce((most, next) => Math.max(most, next[from]! + 1), from + want.min);
      const most = Math.min(misfit[from]!, from + want.max);
      if (least <= most && onward[least]! <= most)
        end[from] = want.greedy ? size - backward[size - most]! : onward[least]!;
      if (want.may_be_empty && viable[from] && (end[from]! < 0 || !want.greedy)) end[from] = from;
    }
    ends.unshift(end);
    viable = Uint8Array.from(end, (to) => +(to >= 0));
  }
  if (!viable[0]) return undefined;
  let at = 0;
  return wants.map((want, step) => {
    const from = at;
    at = ends[step]![from]!;
    return want.together ? togetherAt(want, spans, from) : upTo(from, at);
  });
}

/** A step without a count sets no limit on other calls like it. */
const exceeds = ({ fits, max }: Want): boolean => max < Infinity && indexesOf(fits).length > max;

/**
 * The steps match in order, with anything between them. After a miss, the search goes on past the next span of the
 * step's name, if there is one.
 */
export function matchInOrder(wants: Want[], spans: Span[]): Match {
  let from = 0;
  return wants.map((want) => {
    let hit: number[] | undefined;
    if (want.together) hit = togetherAfter(want, spans, from);
    else {
      const later = indexesOf(want.fits).filter((at) => at >= from);
      if (later.length >= want.min) hit = later.slice(0, want.min);
    }
    if (hit) from = hit.reduce((most, at) => Math.max(most, at + 1), from);
    else from = want.named.indexOf(1, from) + 1 || spans.length;
    return exceeds(want) ? undefined : hit;
  });
}

/** Each step finds spans of its own, anywhere. Where the only step is an overlap that did not happen, nothing matched. */
export function matchAnyOrder(wants: Want[], spans: Span[]): Match | undefined {
  const candidates = wants.map(({ fits }) => indexesOf(fits));
  const shares = share(candidates, (step) => (wants[step]!.together ? 0 : wants[step]!.min));
  const match = wants.map((want, step) => {
    if (want.together) return togetherAfter(want, spans, 0);
    return shares[step]!.length === want.min && !exceeds(want) ? shares[step] : undefined;
  });
  return wants.length === 1 && wants[0]!.together && !match[0] ? undefined : match;
}
