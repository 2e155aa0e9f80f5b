// One seeded ordeal: a run against a server that misbehaves, killed at random moments and resumed until it is whole.
import { expect } from "bun:test";
import { appendFileSync, existsSync, readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { seeded } from "../../src/analysis/stats/random.ts";
import { project, start } from "./cli.ts";
import { labelSuite, PROMPT, truth } from "./suites.ts";

const CASES = 24;
const FAULTS = {
  throttle: (response) => response.writeHead(429, { "retry-after-ms": "20" }).end('{"error":{"message":"slow down"}}'),
  overload: (response) => response.writeHead(529).end('{"error":{"message":"overloaded"}}'),
  reset: (response) => response.socket.destroy(),
  stall: () => {},
  garbage: (response) => response.writeHead(200).end(Buffer.from([60, 0, 255, 254, 123])),
  cut: (response) =>
    response.writeHead(200, { "content-length": "500" }).write('{"choices":[', () => response.socket?.destroy()),
  broken: (response) => response.writeHead(502).end("<html>Bad Gateway</html>"),
};

const TOTALS = "trials passed graded errors interval cases groups gates verdict input_tokens output_tokens".split(" ");

/** The whole lines of a run's trials. */
const linesOf = (path) =>
  readFileSync(path, "utf8")
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

/** Throws unless the run ends as an undisturbed one does. Returns what it went through. */
export async function weather(seed: number) {
  const random = seeded(seed);
  const below = (count) => Math.floor(random() * count);
  const seen = { kills: 0, faults: 0 };
  const calledAgain: string[] = [];
  /** For each command, the cases that were finished when it began. */
  const finished: Set<string>[] = [];
  let stormy = false;
  let onCall = () => {};

  const server = createServer(async (request, response) => {
    const body = await Array.fromAsync(request).then(String, () => "");
    const index = Number(/ticket (\d+)/.exec(body)?.[1] ?? NaN);
    if (Number.isNaN(index)) return void response.destroy();
    if (finished[Number(request.headers["x-session"])]?.has(`c${index}`)) calledAgain.push(`c${index}`);
    onCall();
    await Bun.sleep(below(8));
    if (stormy && random() < 0.2) {
      seen.faults++;
      return void Object.values(FAULTS)[below(Object.keys(FAULTS).length)](response);
    }
    const message = { role: "assistant", content: index % 5 ? truth(index) : "né l'un né l'altro" };
    const usage = { prompt_tokens: 10 + index, completion_tokens: 2 };
    response.end(JSON.stringify({ model: "small", choices: [{ message, finish_reason: "stop" }], usage }));
  });
  await new Promise((listening) => server.listen(0, "127.0.0.1", () => listening(undefined)));
  const cwd = project({
    "validia.toml": `model = "stormy:small"\n[providers.stormy]\nbase_url = "http://127.0.0.1:${server.address().port}/v1"\n`,
    "suite.toml": labelSuite(CASES),
    "prompt.md": PROMPT,
  });
  const reps = 1 + (seed % 2);
  const run = (...flags) =>
    start(["run", "suite.toml", "-n", `${reps}`, "--fail-under", "90", "--json", ...flags], { cwd });
  const output = join(cwd, ".validia/runs");
  const folders = () =>
    (existsSync(output) ? readdirSync(output) : []).filter((name) => existsSync(join(output, name, "run.json")));
  const trials = () => join(output, folders()[0], "trials.jsonl");

  try {
    const calm = await run("-o", "calm").done;
    stormy = true;
    const kills = 1 + below(3);
    let last;
    for (let command = 0; last?.code !== calm.code; command++) {
      expect(command, `seed ${seed} never ended: ${last?.stderr}`).toBeLessThan(20);
      const begun = folders().length > 0;
      const graded = begun ? linesOf(trials()).filter((trial) => trial.passed !== null) : [];
      const counts = Map.groupBy(graded, (trial) => trial.case);
      finished.push(new Set([...counts.keys()].filter((id) => counts.get(id).length === reps)));

      // A header that is named like a credential may change between commands.
      const settings = [`extra_headers.x-session="${command}"`, "timeout_s=0.5"];
      const { child, done } = run(
        ...settings.flatMap((setting) => ["--set", `providers.stormy.${setting}`]),
        ...(begun ? ["--resume"] : []),
      );
      const kill = () => child.kill("SIGKILL");
      // Some kills land while the folder is being made or read, and the rest among the calls.
      let callsLeft = below(CASES * reps - graded.length);
      const early = random() < 0.3;
      onCall = () => void (command < kills && callsLeft-- === 0 && setTimeout(kill, below(10)));
      if (command < kills && early) setTimeout(kill, below(120));
      last = await done;
      if (child.signalCode !== "SIGKILL") expect([calm.code, 3], `seed ${seed}: ${last.stderr}`).toContain(last.code);
      else {
        seen.kills++;
        // A kill seldom tears a line by itself, as a power cut would: this one ends inside a character.
        if (folders().length && random() < 0.5) appendFileSync(trials(), Buffer.from('{"reply":"né').subarray(0, -1));
      }
    }

    const totals = ({ stdout }) => TOTALS.map((key) => [key, JSON.parse(stdout)[key]]);
    expect([calm.code, folders().length]).toEqual([1, 1]);
    expect(totals(last), `seed ${seed}`).toEqual(totals(calm));
    expect(calledAgain, `seed ${seed}`).toEqual([]);
    expect(linesOf(trials()).filter((trial) => trial.passed !== null)).toHaveLength(CASES * reps);
    return seen;
  } finally {
    server.closeAllConnections();
    server.close();
  }
}
