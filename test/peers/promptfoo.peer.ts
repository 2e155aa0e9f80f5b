// Holds the verdicts in fixtures/promptfoo to real promptfoo. RECORD=1 writes them anew.
// promptfoo tries to reach its makers, so it runs in a network namespace with loopback only, which needs Linux.
import { expect, test } from "bun:test";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { cleanEnv, ROOT } from "../support/cli.ts";
import { CONFIGS, FIXTURES, recorded, sideBySide, sorted, stage } from "../support/promptfoo.ts";

const HOME = join(ROOT, ".cache/promptfoo");
const PATH = [join(HOME, "node_modules/node/bin"), join(HOME, "node_modules/.bin"), process.env.PATH].join(delimiter);

async function run(command: string[], options) {
  const child = Bun.spawn(command, { stdout: "pipe", stderr: "pipe", ...options });
  const [code, ...said] = await Promise.all([
    child.exited,
    new Response(child.stdout).text(),
    new Response(child.stderr).text(),
  ]);
  return { code, said: said.join("\n") };
}

async function theirVerdicts(name) {
  using staged = stage(name);
  const env = cleanEnv({ ...staged.env, PATH, PROMPTFOO_DISABLE_TELEMETRY: "1", PROMPTFOO_DISABLE_UPDATE: "1" });
  const { code, said } = await run(["promptfoo", "eval", "--no-cache", "--no-table", "--no-write", "-o", "out.json"], {
    cwd: staged.cwd,
    env,
  });
  if (code !== 0 && code !== 100) throw new Error(said);
  const { results, config } = JSON.parse(readFileSync(join(staged.cwd, "out.json"), "utf8"));
  const repeat = config.evaluateOptions?.repeat ?? 1;
  return sorted(
    results.results.map(({ testIdx, response, success, failureReason, gradingResult, testCase }) => ({
      test: Math.floor(testIdx / repeat),
      // What a fault lets into the reply may be this machine's own.
      output: testCase.metadata?.fault
        ? ""
        : typeof response?.output === "string"
          ? response.output
          : JSON.stringify(response?.output),
      outcome: success ? "pass" : failureReason === 2 ? "error" : "fail",
      assertions: gradingResult?.componentResults.map(({ pass }) => pass) ?? [],
    })),
  );
}

if (process.env.LOOPBACK_ONLY) {
  test.each(CONFIGS)("promptfoo gives the recorded verdicts on %s", async (name) => {
    const rows = await theirVerdicts(name);
    if (process.env.RECORD)
      writeFileSync(
        join(FIXTURES, name, "verdicts.json"),
        `[\n${rows.map((row) => `  ${JSON.stringify(row)}`).join(",\n")}\n]\n`,
      );
    expect(rows).toEqual(recorded(name));
  });
} else {
  test("real promptfoo gives the recorded verdicts", async () => {
    if (!existsSync(join(HOME, "node_modules/promptfoo"))) {
      mkdirSync(HOME, { recursive: true });
      writeFileSync(join(HOME, "package.json"), "{}");
      // Node first, so that promptfoo's native parts are built for it.
      for (const packages of [["node@24"], ["node@24", "promptfoo@0.126.0"]]) {
        expect(await run(["npm", "install", ...packages], { cwd: HOME, env: { ...process.env, PATH } })).toMatchObject({
          code: 0,
        });
      }
    }
    const inside = [
      "sh",
      "-c",
      'ip link set lo up && exec "$@"',
      "sh",
      process.execPath,
      "test",
      "--timeout",
      "300000",
      import.meta.path,
    ];
    const { code, said } = await run(["unshare", "--map-root-user", "--net", ...inside], {
      cwd: ROOT,
      env: { ...process.env, LOOPBACK_ONLY: "1" },
    });
    expect(code && said).toBe(0);
    expect(said).toContain(`${CONFIGS.length} pass`);
  });

  test("Python assertions and providers give promptfoo's verdicts", async () => {
    const [ours, wanted] = await sideBySide("python");
    expect(ours).toEqual(wanted);
  });
}
