import { compareWithFirst } from "../analysis/compare.ts";
import { worst } from "../analysis/worst.ts";
import { groupBy } from "../lib/collections.ts";
import { type Report, withSummary } from "../report/contents.ts";
import type { Matrix } from "../report/matrix.ts";
import type { Run } from "../store/types.ts";

/** What stored runs come to, from their trials alone. Runs of one suite are held against the first, as `run` does. */
export async function reportOn(stored: Run[]): Promise<Report> {
  const runs = await Promise.all([...new Map(stored.map((run) => [run.folder, run])).values()].map(withSummary));
  const whole = runs.filter((run) => !run.info.shard);
  const matrices: Matrix[] = [];
  for (const group of groupBy(whole, (run) => run.info.suite).values())
    if (group.length > 1) matrices.push({ runs: group, against: await compareWithFirst(group, { listed: 0 }) });
  return { verdict: worst(runs.map((run) => run.summary.verdict)), runs, matrices };
}
