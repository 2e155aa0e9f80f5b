import { extendChecks, registerDialect, registerFormatRules } from "../checks/extensions.ts";
import { readText } from "../lib/files.ts";
import { timbalChecks } from "./timbal/checks.ts";

extendChecks(timbalChecks);
// Timbal compares text exactly, gives each span its own children, and records all that a span has.
registerFormatRules("timbal", { defaults: { transform: [], direct: true, complete: true } });

// AgentV scores 0 for a cost, a time or arguments that were not reported, and its authors weigh that against the rest.
// Its patterns see the text as it is.
registerFormatRules("agentv", {
  defaults: { complete: true, transform: [] },
  grades_transcript: true,
  scores_unchecked_turns: true,
});
registerDialect("agentv-2", async () => (await import("./agentv/script-dialect.ts")).agentv2);
registerDialect("agentv-4", async () => (await import("./agentv/script-dialect.ts")).agentv4);

// The checks.cjs that `validia import` first wrote maps over the calls, but uses them only where the answer is empty.
const FIRST_IMPORT = 'const calls = trial.tool_calls.map(({ name, args }) => ({ type: "function"';
extendChecks({
  ignoresCalls: (file, answer) => !!answer && file.endsWith("checks.cjs") && readText(file).includes(FIRST_IMPORT),
});
