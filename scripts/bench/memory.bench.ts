// Memory must not grow with the size of replies, nor time faster than the number of trials.
import { readdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { BINARY, folderWith, type Row, type Sample, timeOnce, underMb, within } from "./measure.ts";
import { type ModelServer, startServer } from "./model.ts";
import { modelRun } from "./projects.ts";

/** Times a run that stops halfway, its resume, and the merge of it as the only shard. */
async function stages(server: Pick<ModelServer, "url">, trials: number): Promise<[name: string, Sample][]> {
  const cwd = folderWith(modelRun(trials, server).files!);
  const time = (graded: number, ...args: string[]): Promise<Sample> =>
    timeOnce({
      command: [BINARY, ...args, "--json"],
      cwd,
      codes: [graded < trials ? 3 : 0],
      verify(stdout) {
        const summary = JSON.parse(stdout);
        if (summary.graded !== graded) throw new Error(`${summary.graded} trials were graded, not ${graded}`);
      },
    });
  const run = ["run", "suite.toml", "--shard", "1/1"];
  const samples: [string, Sample][] = [["run", await time(trials, ...run, "-o", "whole")]];
  await time(trials / 2, ...run, "-o", "halves", "--max-calls", String(trials / 2));
  samples.push(["resume from halfway", await time(trials, ...run, "-o", "halves", "--resume")]);
  rmSync(join(cwd, "halves"), { recursive: true });
  samples.push(["merge", await time(trials, "merge", join("whole", readdirSync(join(cwd, "whole"))[0]!))]);
  rmSync(cwd, { recursive: true });
  return samples;
}

export default async function* (): AsyncIterable<Row> {
  const message = { role: "assistant", content: "Très urgent. ".repeat(3650) };
  const reply = JSON.stringify({ choices: [{ message, finish_reason: "stop" }] });
  await using wordy = Bun.serve({ hostname: "127.0.0.1", port: 0, fetch: () => new Response(reply) });
  for (const [stage, ours] of await stages({ url: () => `${wordy.url}v1` }, 20_000))
    yield underMb(`${stage}, 20,000 replies of 50 KB`, ours, 300);

  using server = await startServer();
  const small = await stages(server, 20_000);
  const large = await stages(server, 200_000);
  for (const [at, [stage, ours]] of large.entries())
    yield within(`${stage}, 200,000 cases`, ours, "20,000", small[at]![1], 12);
}
