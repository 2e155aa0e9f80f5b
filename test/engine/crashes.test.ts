import { expect, test } from "bun:test";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { BINARY, cleanEnv, readLines, runsIn } from "../support/cli.ts";
import { startFake } from "../support/fake.ts";
import { weather } from "../support/storm.ts";
import { labelSuite, projectOn, rightAnswer, SUITE } from "../support/suites.ts";

test("killed in a storm and resumed, a run ends as an undisturbed one does", async () => {
  const seen = await Promise.all([1, 2, 3, 4].map(weather));
  expect(seen.some(({ kills, faults }) => kills && faults)).toBe(true);
});

/** Runs where no file may pass a size, which fails a write as a full disk does: part of it is written first. */
async function cramped(blocks, cwd, env, ...args) {
  const script = `trap '' XFSZ; ulimit -f ${blocks}; exec "$@"`;
  const child = Bun.spawn(["sh", "-c", script, "sh", BINARY, ...args], { cwd, env: cleanEnv(env), stderr: "pipe" });
  const [code, ...said] = await Promise.all([child.exited, child.stdout.text(), child.stderr.text()]);
  return { code, said: said.join("") };
}

test.skipIf(process.platform === "win32")("a full disk stops the run with what was written intact", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run } = projectOn(fake, labelSuite(100));
  const { code, said } = await cramped(40, dir, fake.env, "run", SUITE, "-j", "2");
  const [folder] = readdirSync(join(dir, ".validia/runs"));
  const kept = readLines(join(dir, ".validia/runs", folder, "trials.jsonl")).length;
  expect(code).toBe(3);
  expect(said).toContain("trials.jsonl cannot be written");
  expect(kept).toBeGreaterThan(5);
  expect(fake.calls.length).toBeLessThanOrEqual(kept + 2);

  fake.calls.length = 0;
  expect((await run("--resume")).code).toBe(0);
  expect([fake.calls.length, runsIn(dir)[0].summary.passed]).toEqual([100 - kept, 100]);
});

test.skipIf(process.platform === "win32")("with no room for a run or a merge, no half of one is left", async () => {
  using fake = startFake({ reply: rightAnswer });
  const { dir, run } = projectOn(fake, labelSuite(100));
  const refused = { code: 2, said: expect.stringContaining("cannot be written") };
  expect(await cramped(1, dir, fake.env, "run", SUITE)).toEqual(refused);
  expect(fake.calls).toEqual([]);
  await run("--shard", "1/1", "-o", "shards");
  expect(await cramped(40, dir, fake.env, "merge", runsIn(dir, "shards")[0].folder)).toEqual(refused);
  expect(readdirSync(join(dir, ".validia/runs"))).toEqual([]);
});
