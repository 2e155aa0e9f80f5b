import { dirname } from "node:path";
import { decodeText, MAX_REPLY_BYTES } from "../base/files.ts";
import { isTable, tryJson } from "../base/json.ts";
import { SpecError } from "../base/problems.ts";
import { redactedJson, redactor, secretsIn } from "../base/redact.ts";
import { excerpt, printable } from "../base/text.ts";
import { needsOf } from "../checks/read.ts";
import { loadSuite } from "../formats/load.ts";
import { checkReply, findCase, parseReply } from "../run/check.ts";
import type { Reply, ToolCall } from "../suite/reply.ts";
import type { Suite } from "../suite/types.ts";
import { EXIT } from "./command.ts";
import type { CheckArgs } from "./commands/check.ts";
import { isTerminal, print, printJson } from "./output.ts";

export async function checkCommand(args: CheckArgs): Promise<number> {
  const suite = await loadSuite(args.suite);
  const { checks } = findCase(suite, args.case);
  const reply = await replyFrom(args, suite);
  // Only scripts are given what .env holds, so only they are worth the time of reading it.
  const scripted = (await needsOf(checks)).scripts;
  const env = scripted
    ? (await (await import("../settings/load.ts")).loadConfig({ suiteDir: dirname(suite.path) })).env
    : process.env;
  const graded = await checkReply(suite, args.case, reply, { scripts: true, env });
  const verdict = redactedJson(graded, redactor(secretsIn(env))).value;

  if (args.json) printJson(verdict);
  else {
    const open = verdict.checks.filter((check) => check.passed === null);
    const failures = open.length
      ? verdict.checks
          .filter((check) => check.passed === false)
          .map((check) => `${check.name}: ${check.reason}`)
          .join("; ")
      : verdict.reason;
    print(
      verdict.passed
        ? "pass"
        : verdict.passed === false
          ? `fail: ${printable(failures)}`
          : "no verdict: nothing failed, but not every check was run",
    );
    for (const { name, reason } of open) print(printable(`not run: ${name}: ${reason}`));
  }
  return verdict.passed ? EXIT.ok : verdict.passed === false ? EXIT.gate : EXIT.noVerdict;
}

function callOf(name: string, json = "{}"): ToolCall {
  const args = tryJson(json);
  if (isTable(args)) return { name, args };
  throw new SpecError(`--args: expected a JSON object, such as '{"order_id": "48213"}', got ${excerpt(json)}`);
}

async function replyFrom({ reply, tool, args }: CheckArgs, suite: Suite): Promise<Reply> {
  if (args.length && args.length !== tool.length)
    throw new SpecError("--args goes with --tool; give one for each, or none");
  const tool_calls = tool.flatMap((name, at) => (name === "none" ? [] : callOf(name, args[at])));
  // `--tool none` stands for an answer in words, whatever they were.
  if (tool.length || reply !== undefined)
    return parseReply({ text: reply ?? (tool_calls.length ? "" : "(no call)"), tool_calls });
  if (!isTerminal(0)) return { text: await readStdin(), tool_calls };

  return (await import("./ask.ts")).withQuestions(async (ask) => {
    const names = suite.tools?.map((one) => one.name);
    const name = names ? await ask.choice("Which tool does the reply call?", [...names, "none"]) : "none";
    if (name === "none")
      return { text: await (suite.grade?.type === "label" ? ask.text("Reply") : ask.lines("Reply")), tool_calls };
    const check = (json: string): string | undefined => (isTable(tryJson(json)) ? undefined : "type a JSON object");
    return { text: "", tool_calls: [callOf(name, await ask.text("Its arguments, as JSON", { default: "{}", check }))] };
  });
}

async function readStdin(): Promise<string> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of process.stdin) {
    if ((size += chunk.length) > MAX_REPLY_BYTES) throw new SpecError("the reply is larger than the limit of 16 MB");
    chunks.push(chunk);
  }
  return decodeText(Buffer.concat(chunks), "stdin");
}
