import type { Span } from "../suite/reply.ts";

// The one matcher of sequences. It knows spans only by their times and by which steps they fit.

/** A step of a pattern. Each Uint8Array has a 1 for every span that qualifies. */
export interface Want {
  /** `or_none`: a run may be empty, whatever it would have to hold. */
  fits: Uint8Array & { or_none?: boolean };
  min: number;
  max: number;
  /** A run must hold a span from each of these. */
  holds?: Uint8Array[];
  /** Where it has a choice, it takes as many spans as it can; otherwise as few. */
  greedy?: boolean;
  /** In place of all the above: one span for each of these, in any order, all running at one moment. */
  together?: Uint8Array[];
  tolerance?: number;
}

/** For each step, the spans it matched: for `together`, in the order of its members. A step that missed has none. */
export type Match = (number[] | undefined)[];

export const indexesOf = (fits: Uint8Array): number[] => [...fits.keys()].filter((at) => fits[at]);

/** Gives each taker up to its quota of distinct spans. One that took what another needs moves over if it can. */
function share(candidates: number[][], quotas: number[]): number[][] {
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
  quotas.forEach((quota, taker) => {
    if (quota <= candidates[taker]!.length) for (let left = quota; left && take(taker, new Set());) left--;
  });
  return candidates.map((list, taker) => list.filter((span) => owners.get(span) === taker));
}

/** One distinct span from each list, or nothing. */
function oneEach(candidates: number[][]): number[] | undefined {
  const chosen = share(
    candidates,
    candidates.map(() => 1),
  ).flat();
  return chosen.length === candidates.length ? chosen : undefined;
}

/** Whether a span is still going at a moment. Spans that merely touch were not parallel, unless a tolerance says so. */
function running({ start, end, elapsed }: Span, moment: number, tolerance = 0): boolean {
  const until = end ?? start! + (elapsed ?? Infinity);
  return typeof start === "number" && (tolerance ? moment <= until + tolerance : moment < until);
}

/** The spans from `from` on, if the next few are the ones wanted together. */
function togetherAt({ together, tolerance }: Want, spans: Span[], from: number): number[] | undefined {
  const next = together!.map((_, offset) => from + offset);
  if (!next.every((at) => together!.some((fits) => fits[at]))) return undefined;
  const latest = Math.max(...next.map((at) => spans[at]!.start!));
  if (!next.every((at) => running(spans[at]!, latest, tolerance))) return undefined;
  return oneEach(together!.map((fits) => next.filter((at) => fits[at])));
}

/** The earliest spans from `from` on that are the ones wanted together, whatever lies between them. */
function togetherAfter({ together, tolerance }: Want, spans: Span[], from: number): number[] | undefined {
  const timed = [...spans.keys()].filter((at) => at >= from && typeof spans[at]!.start === "number");
  let open = together!.map((): number[] => []);
  const until = (at: number): number => spans[at]!.end ?? spans[at]!.start! + (spans[at]!.elapsed ?? 1e300);
  for (const at of timed.sort((a, b) => spans[a]!.start! - spans[b]!.start!)) {
    // Of the spans that fit a member, only the few that end last can matter.
    open = open.map((list, member) =>
      (together![member]![at] ? [...list, at] : list)
        .filter((each) => running(spans[each]!, spans[at]!.start!, tolerance))
        .sort((a, b) => until(b) - until(a))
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
      if (want.fits.or_none && viable[from] && (end[from]! < 0 || !want.greedy)) end[from] = from;
    }
    ends.unshift(end);
    viable = Uint8Array.from(end, (to) => +(to >= 0));
  }
  if (!viable[0]) return undefined;
  let at = 0;
  return wants.map((want, step) => {
    const from = at;
    at = ends[step]![from]!;
    return want.together
      ? togetherAt(want, spans, from)
      : Array.from({ length: at - from }, (_, offset) => from + offset);
  });
}

/** A step without a count sets no limit on other calls like it. */
const exceeds = ({ fits, max }: Want): boolean => max < Infinity && indexesOf(fits).length > max;

/**
 * The steps match in order, with anything between them. After a miss, the search goes on past the next span that
 * `nearly` says the step was meant for, if there is one.
 */
export function matchInOrder(wants: Want[], spans: Span[], nearly: Uint8Array[]): Match {
  let from = 0;
  return wants.map((want, step) => {
    const found = want.together
      ? togetherAfter(want, spans, from)
      : indexesOf(want.fits)
          .filter((at) => at >= from)
          .slice(0, want.min);
    const hit = found && (want.together || found.length === want.min) ? found : undefined;
    if (hit) from = hit.reduce((most, at) => Math.max(most, at + 1), from);
    else from = nearly[step]!.indexOf(1, from) + 1 || spans.length;
    return exceeds(want) ? undefined : hit;
  });
}

/** Each step finds spans of its own, anywhere. Where the only step is an overlap that did not happen, nothing matched. */
export function matchAnyOrder(wants: Want[], spans: Span[]): Match | undefined {
  const shares = share(
    wants.map(({ fits }) => indexesOf(fits)),
    wants.map(({ min, together }) => (together ? 0 : min)),
  );
  const match = wants.map((want, step) => {
    if (want.together) return togetherAfter(want, spans, 0);
    return shares[step]!.length === want.min && !exceeds(want) ? shares[step] : undefined;
  });
  return wants.length === 1 && wants[0]!.together && !match[0] ? undefined : match;
}
