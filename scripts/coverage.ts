/**
 * Line coverage of src: `bun scripts/coverage.ts [TEST_FILE...]`. Most tests drive the binary, which Bun's own coverage
 * cannot see, so Istanbul's counters go into a second binary and into the modules that tests import. The figure errs
 * low: a killed process, a worker, and the source run on Node or Deno report nothing.
 */
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join, relative } from "node:path";
import type { BunPlugin } from "bun";
import { binary as options, buildBinary, ROOT } from "./build.ts";

const GOAL = 90;
const [tools, out] = [join(ROOT, ".cache/coverage"), join(ROOT, "coverage")];
const [copies, hits, binary] = [join(out, "counted"), join(out, "hits"), join(out, "bin/validia")];
const sources = [...new Bun.Glob("src/**/*.ts").scanSync({ cwd: ROOT, absolute: true })].filter(
  (path) => !path.endsWith(".d.ts"),
);
const copyOf = (path: string): string => join(copies, relative(ROOT, path));

/** Loads each source file's counting copy in its place. */
const counted: BunPlugin = {
  name: "counted",
  setup(build) {
    const filter = new RegExp(`^${join(ROOT, "src/").replace(/[^\w/]/g, "\\$&")}.*\\.ts$`);
    build.onLoad({ filter }, ({ path }) => ({ contents: readFileSync(copyOf(path), "utf8"), loader: "ts" }));
  },
};

/** Saves the statements that this process reached. Its text is also put into the binary, so it stands alone. */
function save(folder: string): void {
  const files = Object.entries<{ s: Record<string, number> }>((globalThis as any).__coverage__ ?? {});
  const reached = files.map(([path, { s }]) => [path, Object.keys(s).filter((id) => s[id])]);
  try {
    process.getBuiltinModule("node:fs").writeFileSync(`${folder}/${crypto.randomUUID()}`, JSON.stringify(reached));
  } catch {
    // Some tests leave the binary no room to write.
  }
}

function run(command: string[], env = {}): boolean {
  return Bun.spawnSync(command, { cwd: ROOT, env: { ...process.env, ...env }, stdio: ["ignore", 2, 2] }).success;
}

/** Writes the counting copies, and gives each file's statements with the lines that they start on. */
async function instrument(): Promise<Map<string, Map<string, number>>> {
  if (!existsSync(join(tools, "node_modules/istanbul-lib-instrument")))
    run(["npm", "install", "--silent", "--prefix", tools, "istanbul-lib-instrument@6.0.3"]);
  const { createInstrumenter } = createRequire(join(tools, "index.js"))("istanbul-lib-instrument");
  const instrumenter = createInstrumenter({ esModules: true, compact: false, parserPlugins: ["typescript"] });
  const statements = new Map<string, Map<string, number>>();
  for (const path of sources) {
    let code = instrumenter.instrumentSync(readFileSync(path, "utf8"), path);
    if (path === join(ROOT, "src/cli/main.ts"))
      code += `\nprocess.on("exit", () => (${save})(${JSON.stringify(hits)}));`;
    await Bun.write(copyOf(path), code);
    const places = Object.entries<{ start: { line: number } }>(instrumenter.lastFileCoverage().statementMap);
    statements.set(path, new Map(places.map(([id, { start }]) => [id, start.line])));
  }
  return statements;
}

/** A line counts as covered only where every statement that starts on it ran: `if (a) return b;` needs both. */
function report(statements: Map<string, Map<string, number>>): number {
  const missed = new Map([...statements].map(([path, lines]) => [path, new Map(lines)]));
  for (const name of readdirSync(hits)) {
    const text = readFileSync(join(hits, name), "utf8");
    if (!text.endsWith("]]]")) continue;
    for (const [path, ids] of JSON.parse(text)) for (const id of ids) missed.get(path)!.delete(id);
  }
  const rows = [...statements]
    .map(([path, lines]) => ({
      file: relative(ROOT, path),
      lines: new Set(lines.values()).size,
      missed: [...new Set(missed.get(path)!.values())].sort((a, b) => a - b),
    }))
    .filter((row) => row.lines)
    .sort((a, b) => b.missed.length / b.lines - a.missed.length / a.lines);
  writeFileSync(join(out, "missed.txt"), rows.map((row) => `${row.file}: ${row.missed.join(" ")}\n`).join(""));
  const show = (name: string, lines: number, left: number): number => {
    const percent = (100 * (lines - left)) / lines;
    console.log(`${percent.toFixed(1).padStart(5)}%  ${`${lines - left}/${lines}`.padStart(11)}  ${name}`);
    return percent;
  };
  for (const row of rows.slice(0, 15)) show(row.file, row.lines, row.missed.length);
  const lines = rows.reduce((total, row) => total + row.lines, 0);
  return show("all of src; see coverage/missed.txt", lines, rows.flatMap((row) => row.missed).length);
}

if (process.env.COUNTING_BINARY === binary) {
  // This file is also the tests' preload.
  Bun.plugin(counted);
  (await import("bun:test")).afterAll(() => save(hits));
} else {
  rmSync(out, { recursive: true, force: true });
  mkdirSync(hits, { recursive: true });
  const statements = await instrument();
  options.plugins.push(counted);
  await buildBinary(binary);
  const files = process.argv.length > 2 ? process.argv.slice(2) : ["./test"];
  const test = [process.execPath, "test", "--timeout", "120000", "--preload", import.meta.filename, ...files];
  const passed = run(test, { COUNTING_BINARY: binary });
  process.exitCode = report(statements) >= GOAL && passed ? 0 : 1;
}
