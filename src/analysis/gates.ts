import { earned, reaches } from "../checks/combine.ts";
import type { Case, Reducer } from "../core/types.ts";
import { mean } from "../lib/collections.ts";
import type { Gate, RunInfo } from "../store/types.ts";
import { meanLowerBound, meetsBar } from "./stats/interval.ts";
import { shuffled } from "./stats/random.ts";
import { sequentialTest } from "./stats/sequential.ts";

/** What the totals keep of one trial. */
export interface Mark {
  passed: boolean | null;
  score: number | null;
  reason: string;
  /** Its class of error, or its flaw. */
  fault?: string;
  replayed: boolean;
  latency: number;
  /** The label that it answered with. */
  label?: string;
}

export interface CaseTally {
  item: Case;
  /** By repetition, from 0. */
  marks: (Mark | undefined)[];
}

export function expectedLabel(item: Case): string | undefined {
  const [first] = item.checks;
  return typeof first?.label === "string" && !first.negate ? first.label : undefined;
}

function gradedOf({ marks }: CaseTally): Mark[] {
  return marks.filter((mark): mark is Mark => mark !== undefined && mark.passed !== null);
}

function reduce(reducer: Reducer, graded: Mark[], threshold = 1): boolean {
  if (reducer === "pass_at_k") return graded.some((mark) => mark.passed);
  const scores = graded.map((mark) => earned(mark, threshold));
  const figure = reducer === "mean" ? mean(scores) : meanLowerBound(scores);
  return reaches(figure, threshold);
}

/** Every bar that applies to these cases, and whether it held. A shard has none: its merge applies them. */
export function gatesOf({ bars, reducer, shard }: RunInfo, cases: CaseTally[]): Gate[] {
  function gate(
    kind: Gate["kind"],
    name: string | undefined,
    bar: number | undefined,
    among: () => CaseTally[],
  ): Gate[] {
    const members = bar === undefined || shard ? [] : among();
    if (!members.length) return [];
    const verdicts = members.flatMap((one) => {
      const graded = gradedOf(one);
      if (!reducer || kind === "case" || !graded.length) return graded.map((mark) => mark.passed);
      return reduce(reducer, graded, one.item.threshold);
    });
    const [passed, graded] = [verdicts.filter(Boolean).length, verdicts.length];
    return [{ kind, name, bar: bar!, passed, graded, held: graded > 0 && meetsBar(passed, graded, bar!) }];
  }
  return [
    ...gate("rate", undefined, bars.fail_under, () => cases),
    ...Object.entries(bars.tags ?? {}).flatMap(([tag, bar]) =>
      gate("tag", tag, bar, () => cases.filter(({ item }) => item.tags.includes(tag))),
    ),
    ...Object.entries(bars.labels ?? {}).flatMap(([label, bar]) =>
      gate("label", label, bar, () => cases.filter(({ item }) => expectedLabel(item) === label)),
    ),
    ...cases
      .filter(({ item }) => item.fail_under !== undefined)
      .flatMap((one) => gate("case", one.item.id, one.item.fail_under, () => [one])),
  ];
}

export interface Settling {
  verdict?: "above" | "below";
  /** How many cases the test has seen. */
  cases: number;
  /** The next case in line has an errored trial, so the test can go no further. */
  blocked: boolean;
}

/** Feeds whole cases to the sequential test in the order they were drawn, so that slow trials cannot bias it. */
export function watchSettling({ stop_early, reps, bars }: RunInfo, cases: CaseTally[]): () => Settling {
  const drawn = shuffled(cases, stop_early!.seed);
  const test = sequentialTest({ cases: cases.length, reps, bar: bars.fail_under! });
  let verdict: Settling["verdict"];
  let seen = 0;
  return () => {
    for (let graded; !verdict && seen < drawn.length && (graded = gradedOf(drawn[seen]!)).length === reps; seen++) {
      verdict = test.add(graded.filter((mark) => mark.passed).length);
    }
    return { verdict, cases: seen, blocked: !verdict && !!drawn[seen]?.marks.some((mark) => mark?.passed === null) };
  };
}
