// The eval files in fixtures/agentv/peer, which run through both tools.
import { cpSync, mkdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { project, ROOT } from "./cli.ts";
import { startFake } from "./fake.ts";

export const FIXTURES = join(ROOT, "fixtures/agentv");

/** By test id: AgentV's score, and where ours differs, ours (null for an error) with the trap that explains it. */
export const recorded = () => JSON.parse(readFileSync(join(FIXTURES, "scores.json"), "utf8"));

export const rounded = (score) => (score === null ? null : Math.round(score * 1000) / 1000);

/** A judge that gives the marks it finds in its prompt, MARK=0.7 or ITEM=7 for each rubric item, in the shape asked for. */
export function obeyMarks({ system = "", text }) {
  const marks = [...text.matchAll(/ITEM=(\d+)/g)].map(([, mark]) => +mark);
  if (!marks.length) return JSON.stringify({ score: +(/MARK=([\d.]*\d)/.exec(text)?.[1] ?? 1), reason: "as told" });
  if (!system.includes("item_1")) {
    const checks = marks.map((score, at) => ({ id: `rubric-${at + 1}`, score, satisfied: score > 7, reasoning: "-" }));
    return JSON.stringify({ checks, overall_reasoning: "as told" });
  }
  const verdict = (score) => (text.includes("from 0 to 10") ? { score } : { pass: score > 7 });
  return JSON.stringify(Object.fromEntries(marks.map((mark, at) => [`item_${at + 1}`, verdict(mark)])));
}

/** A copy of a folder as a repository of its own, with a fake judge. */
export function stage(folder = join(FIXTURES, "peer"), reply = obeyMarks) {
  const [cwd, fake] = [project(), startFake({ reply })];
  cpSync(folder, cwd, { recursive: true });
  mkdirSync(join(cwd, ".git"));
  return { cwd, fake, env: { ...fake.env, JUDGE_MODEL: "gpt-4o-mini" }, [Symbol.dispose]: fake.stop };
}
