// What the importer's tests share with the comparison against real promptfoo: the fixtures, and the server they call.
import { cpSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "smol-toml";
import { project, ROOT, runsIn, validia } from "./cli.ts";
import { startFake } from "./fake.ts";

export const FIXTURES = join(ROOT, "fixtures/promptfoo");
export const CONFIGS = readdirSync(FIXTURES).sort();

/** One prompt, provider and test. A config's rows are sorted, as the tools run them in different orders. */
export interface Verdict {
  test: number;
  output: string;
  outcome: string;
  assertions: boolean[];
}

export const sorted = (rows: Verdict[]) => rows.sort((a, b) => a.test - b.test || (a.output < b.output ? -1 : 1));

export const recorded = (name): Verdict[] => JSON.parse(readFileSync(join(FIXTURES, name, "verdicts.json"), "utf8"));

const PUPPET = {
  THINK: { reasoning: "urgent? no", text: "normal" },
  CUT: { text: "urgent, unless the", flaw: "truncated" },
  NOTHING: "",
};

function reply({ model, system, messages, text, body }) {
  if (model === "puppet") return PUPPET[text.slice(4)] ?? text.slice(4);
  if (model === "judge") {
    const pass = text.includes("sorry");
    return JSON.stringify({ reason: "read it", pass, score: pass ? 0.6 : 0 });
  }
  const cap = body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens;
  return [
    model,
    body.temperature,
    body.top_p,
    cap,
    system,
    ...messages.map(({ role, content }) => `${role}: ${content}`),
  ].join(" | ");
}

/** A copy of a fixture that points at a running server: the models, and an agent at /desk. */
export function stage(name) {
  const fake = startFake({ reply });
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    async fetch(request) {
      const { pathname } = new URL(request.url);
      if (pathname !== "/desk") return fetch(fake.url + pathname, request);
      const { message, user } = (await request.json()) as any;
      const key = request.headers.get("authorization") === `Bearer ${fake.key}` ? "with" : "without";
      return Response.json({
        data: { replies: [{ text: `${user.name}, ${key} a key: ${message} ${JSON.stringify(user.age)}` }] },
      });
    },
  });
  const cwd = project();
  cpSync(join(FIXTURES, name), cwd, { recursive: true });
  const config = join(cwd, "promptfooconfig.yaml");
  writeFileSync(config, readFileSync(config, "utf8").replaceAll("server.test", `127.0.0.1:${server.port}`));
  const env = { OPENAI_API_KEY: fake.env.OPENAI_API_KEY, ANTHROPIC_API_KEY: fake.env.ANTHROPIC_API_KEY };
  return { cwd, env, [Symbol.dispose]: () => (fake.stop(), void server.stop(true)) };
}

/** Each assertion's verdict as promptfoo lists them: a set before its members, and weight 0 always a pass. */
const flat = (check, result): boolean[] => [
  check.weight === 0 || result?.passed === true,
  ...(check.checks && !check.negate ? check.checks.flatMap((member, at) => flat(member, result.parts[at])) : []),
];

/** Imports a fixture, and runs the commands that the import prints. */
export async function ourVerdicts(name): Promise<(Verdict & { metadata?: any })[]> {
  using staged = stage(name);
  const imported = await validia(["import", "promptfooconfig.yaml", "-o", "out", "--json"], staged);
  if (imported.code) throw new Error(imported.stderr);
  const { commands, written } = JSON.parse(imported.stdout);
  for (const command of commands) {
    const { code, stderr } = await validia(command.split(" ").slice(1), staged);
    if (code === 2) throw new Error(stderr);
  }
  // The checks that all cases share come first in promptfoo, and last here.
  const shared = (parse(readFileSync(join(staged.cwd, written[0]), "utf8")).checks as unknown[])?.length ?? 0;
  const rows = runsIn(staged.cwd).flatMap(({ cases, trials }) =>
    trials.map(({ case: id, reply: output, outcome, checks }) => {
      const test = cases.findIndex((item) => item.id === id);
      const each = cases[test].checks.map((check, at) => flat(check, checks[at]));
      each.unshift(...each.splice(each.length - shared));
      return { test, output, outcome, assertions: each.flat(), metadata: cases[test].metadata };
    }),
  );
  return sorted(rows);
}

/** Both tools' rows, to be equal. A test that names a fault must instead have the outcome it names, unlike promptfoo's. */
export async function sideBySide(name): Promise<[ours: unknown[], wanted: unknown[]]> {
  const [ours, theirs] = [await ourVerdicts(name), recorded(name)];
  const fault = (at) => ours[at]?.metadata?.fault;
  return [
    ours.map(({ metadata: _metadata, ...row }, at) =>
      fault(at) ? { outcome: row.outcome, differs: row.outcome !== theirs[at]?.outcome } : row,
    ),
    theirs.map((row, at) => (fault(at) ? { outcome: ours[at]!.metadata.outcome, differs: true } : row)),
  ];
}
