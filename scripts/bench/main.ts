// npm run bench -- [NAME...] [--peers] [--json]: runs each NAME.bench.ts beside this file and prints one Markdown table.
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import type { Bench, Row, Sample } from "./measure.ts";

const { values, positionals } = parseArgs({
  options: { peers: { type: "boolean" }, json: { type: "boolean" } },
  allowPositionals: true,
});
const known = readdirSync(import.meta.dirname).flatMap((file) => file.match(/^(.+)\.bench\.ts$/)?.[1] ?? []);
const unknown = positionals.find((name) => !known.includes(name));
if (unknown) throw new Error(`no benchmark named ${unknown}; there are: ${known.join(", ")}`);

const seconds = (value: number): string =>
  value < 1 ? `${(value * 1000).toFixed(value < 0.1 ? 1 : 0)} ms` : `${value.toFixed(2)} s`;
const figures = (sample: Sample): string[] => [seconds(sample.wall), seconds(sample.cpu), `${sample.mb.toFixed(0)} MB`];

function cells({ work, ours, against, note, goal }: Row): string[] {
  return [
    work,
    ...(ours ? figures(ours) : ["", "", ""]),
    against ? `${against.name}: ${seconds(against.sample.wall)}, ${against.sample.mb.toFixed(0)} MB` : "",
    note ?? (ours && against ? `${(ours.wall / against.sample.wall).toFixed(2)}x` : ""),
    goal ? `${goal.text}: ${goal.met ? "met" : "**missed**"}` : "",
  ];
}

if (!values.json) {
  console.log(`${cpus().length} cores of ${cpus()[0]?.model}, Bun ${Bun.version}\n`);
  console.log("| Work | Wall | CPU | Peak | Against | Result | Goal |\n|---|---|---|---|---|---|---|");
}
for (const name of positionals.length ? positionals : known.sort()) {
  const bench: Bench = (await import(join(import.meta.dirname, `${name}.bench.ts`))).default;
  for await (const row of bench({ peers: values.peers ?? false })) {
    console.log(values.json ? JSON.stringify(row) : `| ${cells(row).join(" | ")} |`);
    if (row.goal?.met === false) process.exitCode = 1;
  }
}
