import type { Table } from "../../base/json.ts";
import { closest } from "../../base/suggest.ts";
import { at, entriesOf, type Found, numberOf, placeOf, strangers, textOf } from "./found.ts";
import type { Job } from "./job.ts";
import { leaveKey, looksLikeKey } from "./keys.ts";

const CARRIED = [
  "description",
  "prompts",
  "providers",
  "targets",
  "tests",
  "defaultTest",
  "env",
  "evaluateOptions",
  "commandLineOptions",
];
/** These only say where promptfoo puts its results. */
const IDLE = ["outputPath", "sharing", "writeLatestResults", "tags", "metadata"];
const BEYOND = ["scenarios", "derivedMetrics", "extensions", "redteam", "nunjucksFilters", "tracing"];

export function readEnv(config: Found, job: Job): void {
  for (const [name, item] of entriesOf(at(config, "env"))) {
    const value = textOf(item) ?? "";
    if (value.includes("{{")) continue;
    if (looksLikeKey(name, value)) leaveKey(value, name, item, job);
    else job.env[name] = value;
  }
}

/** validia.toml. Call it last, when every target is known. */
export function readSettings(config: Found, job: Job): Table {
  for (const [key, item] of entriesOf(config)) {
    // Any other key is ignored by promptfoo, and people keep their anchors under such keys. One is only suspect if it
    // is nearly the name of one that is absent.
    const meant = closest(
      key,
      CARRIED.filter((name) => at(config, name).value === undefined),
    );
    if (CARRIED.includes(key) || item.value === undefined) continue;
    if (BEYOND.includes(key)) job.unsupported.add(`${placeOf(item)}: has no equal in validia`);
    else if (key === "outputPath")
      job.notes.add(`${placeOf(item)}: every run is kept in a folder; \`validia report\` writes other formats`);
    else if (meant && !IDLE.includes(key) && Math.abs(meant.length - key.length) < 3)
      job.unsupported.add(`${placeOf(item)}: unknown key; did you mean '${meant}'?`);
  }
  for (const name of Object.keys(job.env).filter((one) => !job.used.has(one))) {
    job.unsupported.add(
      `${placeOf(at(at(config, "env"), name))}: settings do not come from variables here; put it in .env if a script reads it`,
    );
  }

  const tables = [at(config, "evaluateOptions"), at(config, "commandLineOptions")];
  const known = [
    "repeat",
    "maxConcurrency",
    "timeoutMs",
    "cache",
    "showProgressBar",
    "progressBar",
    "table",
    "verbose",
    "share",
    "write",
  ];
  for (const stranger of tables.flatMap((table) => strangers(table, known, ["delay", "maxEvalTimeMs"])))
    job.unsupported.add(stranger);
  const option = (key: string): Found =>
    tables.map((table) => at(table, key)).findLast((one) => one.value !== undefined) ?? at(tables[0]!, key);
  const timeout_s = (numberOf(option("timeoutMs")) ?? 0) / 1000 || undefined;
  const run = {
    reps: numberOf(option("repeat")) || undefined,
    concurrency: numberOf(option("maxConcurrency")) || undefined,
    cache: option("cache").value === true || undefined,
  };
  return {
    run: Object.values(run).some(Boolean) ? run : undefined,
    targets: Object.fromEntries([...job.targets].map(([name, target]) => [name, { ...target, timeout_s }])),
  };
}
