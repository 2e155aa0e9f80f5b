import { beforeAll, expect, test } from "bun:test";
import { appendFileSync, cpSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { cleanEnv, project, ROOT, writeFiles } from "./support/cli.ts";

// A copy of the source gains a check and a reporter, each by one new file and one line, as docs/architecture.md says.

const CHECK = `import * as z from "zod";
import { defineCheck } from "./define.ts";

export default defineCheck({
  name: "max_lines",
  schema: z.strictObject({ max_lines: z.int().min(1) }),
  describe: ({ max_lines }) => \`at most \${max_lines} lines\`,
  run({ max_lines }, { reply }) {
    const lines = reply.text.split("\\n").length;
    return lines <= max_lines ? { score: 1 } : { score: 0, reason: \`has \${lines} lines\` };
  },
});
`;

const REPORTER = `import type { Reporter } from "./types.ts";

export default {
  mark: /^TAP version 14/,
  render({ runs }, write) {
    const cases = runs.flatMap((run) => run.summary.cases);
    write(\`TAP version 14\\n1..\${cases.length}\\n\`);
    for (const row of cases) write(row.reason ? \`not ok - \${row.case}: \${row.reason}\\n\` : \`ok - \${row.case}\\n\`);
  },
} satisfies Reporter;
`;

let source;

function addLine(file, table, line) {
  const lines = readFileSync(join(source, file), "utf8").split("\n");
  const at = lines.findIndex((each) => each.startsWith(`export const ${table}`));
  writeFiles(source, { [file]: lines.toSpliced(at + 1, 0, line).join("\n") });
}

beforeAll(() => {
  source = project({ "src/checks/max-lines.ts": CHECK, "src/report/tap.ts": REPORTER });
  for (const name of ["src", "package.json", "tsconfig.json"])
    cpSync(join(ROOT, name), join(source, name), { recursive: true });
  symlinkSync(join(ROOT, "node_modules"), join(source, "node_modules"), "junction");
  appendFileSync(join(source, "src/checks/kinds.ts"), `import lines from "./max-lines.ts";\nregisterCheck(lines);\n`);
  addLine("src/report/reporters.ts", "REPORTERS", `tap: { description: "Write TAP", load: () => import("./tap.ts") },`);
});

async function bun(args, cwd) {
  const child = Bun.spawn([process.execPath, ...args], { cwd, env: cleanEnv(), stdout: "pipe", stderr: "pipe" });
  const [code, stdout, stderr] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  return { code, stdout, stderr };
}

const extended = (cwd, ...args) => bun([join(source, "src/cli/bin.ts"), ...args], cwd);

const suite = (checks) =>
  project({
    "validia.toml": '[targets.fixed]\nmock = "one\\ntwo"',
    "suite.toml": `target = "fixed"\n${Object.entries(checks)
      .map(([id, check]) => `[[cases]]\nid = "${id}"\ninput = "hi"\nchecks = [${check}]\n`)
      .join("")}`,
  });

test("the new check grades a suite, with the options of every check, and the new flag reports it", async () => {
  const cwd = suite({
    roomy: "{ max_lines = 2 }",
    tight: "{ max_lines = 1 }",
    nested: "{ checks = [{ max_lines = 1, negate = true }] }",
  });
  const tap = "TAP version 14\n1..3\nok - roomy\nnot ok - tight: has 2 lines\nok - nested\n";
  const ran = await extended(cwd, "run", "suite.toml", "--fail-under", "100", "--tap", "out.tap");
  expect(ran).toMatchObject({ code: 1, stdout: expect.stringContaining("2 of 3 passed") });
  expect(readFileSync(join(cwd, "out.tap"), "utf8")).toBe(tap);
  expect(await extended(cwd, "report", "last", "--tap", "-")).toMatchObject({ code: 1, stdout: tap });
  expect((await extended(cwd, "compare", "--help")).stdout).toMatch(/--tap.*Write TAP/);
});

test("both get the guards that the built-in ones have", async () => {
  const cwd = suite({ wrong: "{ max_lines = 0 }", mistyped: "{ max_line = 2 }" });
  const { code, stderr } = await extended(cwd, "run", "suite.toml");
  expect(code).toBe(2);
  expect(stderr).toMatch(/suite.toml:5: .*max_lines: must be at least 1/);
  expect(stderr).toMatch(/suite.toml:9: .*did you mean 'max_lines'/);
  expect((await extended(cwd, "run", "suite.toml", "--tap", "suite.toml")).stderr).toContain("would be overwritten");
});

test("no type needs to learn of either", async () => {
  expect(await bun([join(ROOT, "node_modules/typescript/bin/tsc")], source)).toMatchObject({ code: 0, stdout: "" });
});
