import { toMessages } from "../../core/messages.ts";
import { addUsage, type Reply, type Span, type ToolCall } from "../../core/reply.ts";
import { fillTemplate } from "../../core/template.ts";
import type { Case, Message, Suite } from "../../core/types.ts";
import { asText } from "../../lib/json.ts";
import type { Request } from "../../targets/types.ts";

/** What a case asks. A suite with no variables sends its prompt byte for byte. */
export function requestFor(suite: Suite, item: Case, rep: number, signal: AbortSignal): Request {
  const prompt = suite.prompt && item.vars ? fillTemplate(suite.prompt, item.vars) : suite.prompt;
  const messages = toMessages(suite.prompt_is_input ? prompt! : item.input);
  const system = suite.prompt_is_input || !prompt?.trim() ? undefined : prompt;
  return { system, messages, tools: suite.tools, case: item, rep, signal };
}

/** Milliseconds as they are stored. */
export const tenths = (ms: number): number => Math.round(ms * 10) / 10;

/** A model's reply with its trace: the call itself, and an untimed span for each tool that it asked for. */
export function traced(reply: Reply, start = 0): Reply & { trace: Span[] } {
  const end = reply.elapsed === undefined ? undefined : tenths(start + reply.elapsed);
  const trace: Span[] = [{ name: "llm", kind: "llm", start, end, usage: reply.usage, output: reply.text }];
  for (const call of reply.tool_calls) trace.push({ name: call.name, kind: "tool", input: call.args });
  return Object.assign(reply, { trace });
}

/** Lets a plain model call tools, answering from the case's `tool_results`, until it stops or runs out of steps. */
export async function toolLoop(
  request: Request,
  maxSteps: number,
  call: (request: Request) => Promise<Reply>,
): Promise<Reply> {
  const results = request.case.tool_results!;
  const added: Message[] = [];
  const whole = {
    tool_calls: [] as ToolCall[],
    trace: [] as Span[],
    usage: {},
    elapsed: 0,
    cost: 0 as number | undefined,
  };
  for (let step = 1; ; step++) {
    const reply = traced(await call({ ...request, messages: [...request.messages, ...added] }), tenths(whole.elapsed));
    whole.tool_calls.push(...reply.tool_calls);
    whole.trace.push(...reply.trace);
    whole.elapsed += reply.elapsed ?? 0;
    whole.cost = whole.cost === undefined || reply.cost === undefined ? undefined : whole.cost + reply.cost;
    addUsage(whole.usage, reply.usage);
    added.push({ role: "assistant", content: reply.text, tool_calls: reply.tool_calls, turn: reply.turn });

    const done = { ...reply, ...whole, messages: added };
    if (reply.flaw || !reply.tool_calls.length) return done;
    if (step >= maxSteps)
      return {
        ...done,
        flaw: "step_limit",
        flaw_detail: `still calling tools after ${maxSteps} steps (run.max_steps)`,
      };
    for (const [at, { name, id }] of reply.tool_calls.entries()) {
      const known = Object.hasOwn(results, name);
      const output = known ? results[name] : { error: `${name} is not available` };
      const now = tenths(whole.elapsed);
      Object.assign(
        reply.trace[at + 1]!,
        { start: now, end: now },
        known ? { output } : { error: "the case has no result for it" },
      );
      added.push({ role: "tool", name, tool_call_id: id, content: asText(output) });
    }
  }
}
