// The projects that several benchmarks share.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { stringify as toml } from "smol-toml";
import type { Wire } from "../../test/support/fake/calls.ts";
import { careful } from "./agent.ts";
import type { Work } from "./features.ts";
import type { Floor } from "./floor.ts";
import { BINARY, type Files, folderWith, shows, timeOnce } from "./measure.ts";
import { type ModelServer, WIRES } from "./model.ts";
import { passing, PROMPT, type Ticket, tickets } from "./tickets.ts";

export const GRADE = { type: "label", labels: ["urgent", "normal"] };

/** agent.ts as JavaScript, which every runtime loads without help. */
export const AGENT: string = new Bun.Transpiler({ loader: "ts" }).transformSync(
  readFileSync(join(import.meta.dirname, "agent.ts")),
);

export const jsonLines = (rows: unknown[]): string => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
export const textIn = (...path: string[]): string => readFileSync(join(...path), "utf8");
export const runsIn = (folder: string): string[] =>
  readdirSync(folder)
    .sort()
    .map((name) => join(folder, name));

/** A suite with one label check for each case. */
export const labelSuite = (cases: Ticket[]): Files => ({
  "suite.toml": toml({ prompt: "prompt.md", grade: GRADE, cases }),
  "prompt.md": PROMPT,
});

/** A suite for the target `agent`, with each case's checks made from its label. */
function agentSuite(
  cases: Ticket[],
  checksFor: (label: string) => object[] = (priority) => [{ fields: { priority } }],
): string {
  return toml({
    target: "agent",
    cases: cases.map(({ expected, ...item }) => ({ ...item, checks: checksFor(expected) })),
  });
}

export const modelSettings = (base_url: string, wire = "chat"): object => ({
  model: "local:small",
  providers: { local: { base_url, wire } },
});

/** The bare fetch loop, and the file that it takes its inputs from. */
export function bareFetch(url: string, cases: Ticket[], atOnce: number): { files: Files; floor: Floor; calls: number } {
  return {
    files: { "inputs.json": JSON.stringify(cases.map((item) => item.input)) },
    floor: { fetch: { url, prompt: PROMPT, inputs: "inputs.json", atOnce } },
    calls: cases.length,
  };
}

/** A `verify` for work that leaves a run folder, with so many trials graded and passed. */
export function leavesRun(graded: number, passed: number): Work["verify"] {
  return (_, cwd) => {
    const summary = JSON.parse(textIn(runsIn(join(cwd, ".validia/runs"))[0]!, "summary.json"));
    if (summary.graded !== graded || summary.passed !== passed)
      throw new Error(`${summary.passed} of ${summary.graded} trials passed, not ${passed} of ${graded}`);
  };
}

/** `run` on a file of these cases. Without `atOnce`, at the default concurrency. */
export function running(file: string, cases: Ticket[], atOnce?: number): Pick<Work, "args" | "library" | "verify"> {
  return {
    args: ["run", file, ...(atOnce ? ["-j", String(atOnce)] : [])],
    library: `validia.evaluate(["${file}"], { concurrency: ${atOnce}, scripts: true }).then(({ verdict }) => verdict)`,
    verify: leavesRun(cases.length, passing(cases)),
  };
}

export function modelRun(size: number, server: Pick<ModelServer, "url">, atOnce?: number, wire: Wire = "chat"): Work {
  const cases = tickets(size);
  const bare = bareFetch(`${server.url()}/${WIRES[wire]}`, cases, atOnce ?? 1);
  const files = { ...bare.files, ...labelSuite(cases), "validia.toml": toml(modelSettings(server.url(), wire)) };
  return { ...bare, ...running("suite.toml", cases, atOnce), files };
}

export function moduleProject(cases: Ticket[]): Files {
  const targets = { agent: { module: "agent.mjs::careful" }, careless: { module: "agent.mjs::careless" } };
  return { "validia.toml": toml({ targets }), "suite.toml": agentSuite(cases), "agent.mjs": AGENT };
}

const stored = new Map<string, string>();

/** The folder of a real run of `moduleProject`, which is made once. */
export async function storedRun(size: number, ...flags: string[]): Promise<string> {
  const key = [size, ...flags].join(" ");
  if (!stored.has(key)) {
    const cwd = folderWith(moduleProject(tickets(size)));
    await timeOnce({ command: [BINARY, "run", "suite.toml", "-o", "runs", ...flags], cwd });
    stored.set(key, runsIn(join(cwd, "runs"))[0]!);
  }
  return stored.get(key)!;
}

/** The files that hold these runs' cases and trials. */
export const filesOf = (...runs: string[]): string[] =>
  runs.flatMap((run) => [join(run, "cases.jsonl"), join(run, "trials.jsonl")]);

/** `check` on the last of these cases, which is one whole load of the file that holds them. */
export function checking(files: Files, cases: Ticket[], holder: string): Work {
  const { id, expected } = cases.at(-1)!;
  return {
    files,
    args: ["check", "suite.toml", id, "--reply", expected],
    library: `validia.checkReply(await validia.loadSuite("suite.toml"), "${id}", "${expected}")`,
    floor: { read: [holder] },
    verify: shows(/\bpass\b|"passed":true/),
  };
}

/** A run that grades stored answers, which costs little but the checks. */
export function tracesRun(cases: Ticket[], checksFor?: (label: string) => object[], settings: object = {}): Work {
  return {
    ...running("suite.toml", cases),
    files: {
      "validia.toml": toml({ ...settings, targets: { agent: { traces: "traces.jsonl" } } }),
      "suite.toml": agentSuite(cases, checksFor),
      "traces.jsonl": jsonLines(cases.map(({ id, input }) => ({ id, ...careful(input) }))),
    },
    floor: { read: ["suite.toml", "traces.jsonl"], write: true },
  };
}
