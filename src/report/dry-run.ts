import { count, printable, thousands } from "../base/text.ts";
import type { DryRun } from "../run/estimate.ts";
import { dollars } from "./style.ts";

export function renderDryRun(plan: DryRun): string {
  const { grade, calls, most_calls, judge_calls, cost, shard } = plan;
  const groups = Object.entries(plan.groups)
    .slice(0, 20)
    .map(([name, cases]) => `${name} ${thousands(cases)}`);
  const details = grade?.labels ?? grade?.required;
  const assumed = `, if a reply is ${plan.assumed_output_tokens} tokens; reasoning is billed on top`;
  const roles = (label: string, list: DryRun["targets"]): [string, string][] =>
    list.flatMap(({ name, lines }): [string, string][] => [
      [label, name],
      ...lines.map(([key, value]): [string, string] => [`  ${key}`, value]),
    ]);
  const rows: [string, string | undefined][] = [
    ["suite", plan.suite],
    ["prompt", plan.prompt_file],
    [
      "cases",
      `${thousands(plan.cases)}${groups.length > 1 ? ` (${groups.join(", ")})` : ""}${shard ? ` in shard ${shard.index}/${shard.count}` : ""}`,
    ],
    ["grade", grade && `${grade.type}${details?.length ? ` (${details.join(", ")})` : ""}`],
    ["tools", plan.tools?.join(", ")],
    [
      "calls",
      `${thousands(calls)}${most_calls > calls ? ` to ${thousands(most_calls)}` : ""} (${count(plan.cases, "case")} x ${count(plan.reps, "rep")})`,
    ],
    ["judge calls", judge_calls ? thousands(judge_calls) : undefined],
    ["cost", cost === null ? "unknown" : `about ${dollars(cost)}${cost ? assumed : ""}`],
    ...Object.entries(plan.settings).map(([key, { value, origin }]): [string, string] => [
      key,
      `${value}  <- ${origin}`,
    ]),
    [
      "target",
      plan.targets.length ? undefined : "not set; a real run needs -m PROVIDER:MODEL, or `model` in validia.toml",
    ],
    ...roles("target", plan.targets),
    ...roles("judge", plan.judges),
  ];
  const indent = `\n${" ".repeat(17)}`;
  return rows
    .flatMap(([key, value]) =>
      value === undefined ? [] : `${key.padEnd(16)} ${value.split("\n").map(printable).join(indent)}`,
    )
    .join("\n");
}
