import { dirname } from "node:path";
import { defineCommand } from "citty";
import type { Verdict } from "../../checks/types.ts";
import type { Reply, ToolCall } from "../../core/reply.ts";
import type { Suite } from "../../core/types.ts";
import { MAX_REPLY_BYTES } from "../../lib/files.ts";
import { isTable, tryJson } from "../../lib/json.ts";
import { SpecError } from "../../lib/problems.ts";
import { redactedJson, redactor } from "../../lib/redact.ts";
import { secretsIn, secretsWithin } from "../../lib/secrets.ts";
import { excerpt } from "../../lib/text.ts";
import { EXIT, withArgs } from "../command.ts";
import { json, option, positional, repeated } from "../flags.ts";
import { isTerminal, printJson, printLines, readStdin } from "../output.ts";

export default defineCommand({
  meta: {
    name: "check",
    description: "Grade one reply that you supply, calling no model",
    examples: [
      'validia check evals/ticket-triage/suite.toml outage-login --reply "Urgent."',
      `validia check evals/support-tools/suite.toml order-status --tool lookup_order --args '{"order_id": "48213"}'`,
    ],
  },
  args: {
    suite: positional("The suite's file"),
    case: positional("A case's id"),
    reply: option("TEXT", "The reply; without it, it is asked for or read from stdin", { mayBeEmpty: true }),
    tool: repeated("NAME", "A tool that the reply calls, or none"),
    args: repeated("JSON", "That call's arguments; give one for each --tool"),
    json,
  },
  run: withArgs(async (args) => {
    const given = replyIn(args.reply, args.tool, args.args);
    const { checkReply, findCase, parseReply } = await import("../../app/check.ts");
    const { needsOf } = await import("../../checks/read.ts");
    const { loadSuite } = await import("../../formats/load.ts");
    const suite = await loadSuite(args.suite, { answered: true, scripts: true });
    const { checks } = findCase(suite, args.case);
    const reply = given ? parseReply(given) : await readReply(suite);
    // Only scripts are given what .env holds, so only they are worth the time of reading it.
    const { env, settings } = (await needsOf(checks)).scripts
      ? await (await import("../../config/load.ts")).loadConfig({ suiteDir: dirname(suite.path) })
      : { env: process.env, settings: {} };
    const graded = await checkReply(suite, args.case, reply, { scripts: true, env });
    // A script check is named by its command, which may hold a token.
    const written = [settings, graded.checks.map(({ name }) => name)];
    const verdict = redactedJson(graded, redactor([...secretsIn(env), ...secretsWithin(written, env)])).value;
    if (args.json) printJson(verdict);
    else printLines(verdictLines(verdict));
    if (verdict.passed === null) return EXIT.noVerdict;
    return verdict.passed ? EXIT.ok : EXIT.gate;
  }),
});

function verdictLines({ passed, reason, checks }: Verdict): string[] {
  const reasons = (outcome: boolean | null): string[] =>
    checks.filter((check) => check.passed === outcome).map((check) => `${check.name}: ${check.reason}`);
  const notRun = reasons(null).map((line) => `not run: ${line}`);
  if (passed === null) return ["no verdict: nothing failed, but not every check was run", ...notRun];
  const why = notRun.length ? reasons(false).join("; ") : reason;
  return [passed ? "pass" : `fail: ${why}`, ...notRun];
}

function callOf(name: string, text = "{}"): ToolCall {
  const args = tryJson(text);
  if (isTable(args)) return { name, args };
  throw new SpecError(`--args: expected a JSON object, such as '{"order_id": "48213"}', got ${excerpt(text)}`);
}

/** The reply that the flags give, if they give one. */
function replyIn(text: string | undefined, tools: string[], args: string[]): Reply | undefined {
  if (args.length && args.length !== tools.length)
    throw new SpecError("--args goes with --tool; give one for each, or none");
  if (tools.includes("none") && (tools.length > 1 || args.length))
    throw new SpecError("--tool none means that no tool is called; give no other --tool, and no --args");
  if (text === undefined && !tools.length) return undefined;
  const tool_calls = tools.flatMap((name, at) => (name === "none" ? [] : callOf(name, args[at])));
  // `--tool none` stands for an answer in words, whatever they were.
  return { text: text ?? (tool_calls.length ? "" : "(no call)"), tool_calls };
}

async function readReply(suite: Suite): Promise<Reply | string> {
  if (!isTerminal(0)) return readStdin(MAX_REPLY_BYTES);
  const { askReply } = await import("../dialogue/case.ts");
  return (await import("../dialogue/ask.ts")).withQuestions((ask) => askReply(ask, suite));
}
