// Messages that an agent returned in place of an answer. Only what the assistant said last is the answer.
import { failureKey } from "../core/failure.ts";
import { sumUsage, type Usage } from "../core/reply.ts";
import { asText, isTable, type Table } from "../lib/json.ts";
import { stopReasonIn, worstReason } from "./stop-reason.ts";
import { agentFault, type Request, unreadable } from "./types.ts";
import { countsIn, usageSchema } from "./usage.ts";

type Role = "user" | "assistant" | "tool" | "system";

/** Roles as OpenAI, Anthropic, Gemini, LangChain and Pydantic AI spell them. */
const ROLES = new Map<unknown, Role>([
  ["user", "user"],
  ["human", "user"],
  ["assistant", "assistant"],
  ["ai", "assistant"],
  ["model", "assistant"],
  ["tool", "tool"],
  ["function", "tool"],
  ["system", "system"],
  ["developer", "system"],
  ["request", "user"],
  ["response", "assistant"],
]);

const CALLS = ["tool_use", "tool-call", "tool_call", "function_call"];
const RESULTS = ["tool_result", "tool-result", "tool-return", "retry-prompt", "function_call_output"];
const TEXTS = [undefined, "text", "output_text", "input_text", "user-prompt"];
const NO_CALLS = [...TEXTS, "thinking", "redacted_thinking", "reasoning", "reasoning_content", "refusal", "step-start"];

const typeOf = (block: Table) => (block.type ?? block.part_kind) as string;
const isResult = (block: Table): boolean =>
  RESULTS.includes(typeOf(block)) || !!(block.functionResponse ?? block.function_response ?? block.toolResult);

interface Turn {
  role: Role;
  fields: Table;
  blocks: Table[];
}

function turnOf(item: unknown): Turn | undefined {
  if (!isTable(item)) return undefined;
  // The Responses API lists calls and their results beside the messages.
  if (item.type === "function_call") return { role: "assistant", fields: {}, blocks: [item] };
  if (item.type === "function_call_output") return { role: "tool", fields: {}, blocks: [item] };
  // LangChain wraps a message when it serialises one, and Google's ADK wraps one in an event.
  const fields = [item, item.kwargs, item.data, item.content].find(
    (each): each is Table =>
      isTable(each) &&
      (each !== item || !isTable(item.content)) &&
      ("content" in each || "parts" in each || "tool_calls" in each),
  );
  const named = Array.isArray(item.id) && /^(\w+?)Message/.exec(item.id.at(-1))?.[1]!.toLowerCase();
  const typed = /^(human|ai|tool|system)$/.test(`${fields?.type}`) ? fields!.type : undefined;
  const role = fields && ROLES.get(fields.role ?? typed ?? (fields.parts ? fields.kind : named));
  if (!role) return undefined;
  const blocks = [fields.content ?? fields.parts ?? []].flat().map((each) => (isTable(each) ? each : { text: each }));
  // Anthropic and Gemini send a tool's result as the user's turn.
  return { role: blocks.length && blocks.every(isResult) ? "tool" : role, fields, blocks };
}

function callIn(block: Table): unknown {
  if (CALLS.includes(typeOf(block))) return { name: block.tool_name, ...block };
  return block.functionCall ?? block.function_call ?? block.toolUse;
}

/** LangChain lists a call in up to three places, and not every call in each. */
function callsOf({ fields, blocks }: Turn): unknown[] {
  const raw = Object(fields.additional_kwargs);
  const lists = [
    [fields.tool_calls, fields.invalid_tool_calls, fields.function_call],
    [raw.tool_calls, raw.function_call],
    blocks.map(callIn),
  ].map((list) => list.flat().filter(Boolean));
  return lists.reduce((longest, list) => (list.length > longest.length ? list : longest));
}

/** Whether a block may be a call in a form that we do not read, such as a tool that the provider ran. */
function isUnread(block: Table): boolean {
  if (callIn(block)) return false;
  if (typeOf(block)) return !NO_CALLS.includes(typeOf(block));
  return Object.entries(block).some(([key, value]) => value != null && /tool|call|function|exec/i.test(key));
}

const resultsIn = ({ role, blocks }: Turn): number => blocks.filter(isResult).length || Number(role === "tool");

/** The words of a message's blocks, without its reasoning and calls. */
export function textOf(blocks: Table[]): string {
  const texts = blocks.filter((block) => TEXTS.includes(typeOf(block)) && !block.thought);
  return texts.map((block) => asText(block.text ?? block.content ?? "")).join("");
}

/** A state with one of these keys says for itself where its answer is, so it is read as data. */
const ANSWER_KEY = /^(text|output|answer|reply|response|result|structured_response|final_\w+|error|spans|tool_calls)$/;

/** A message, a list of them or a state that has `messages`, as a reply object. Undefined for any other value. */
export function readConversation(value: unknown, request?: Request): Table | undefined {
  const isState = isTable(value) && Array.isArray(value.messages);
  if (isState && Object.keys(value).some((key) => ANSWER_KEY.test(key))) return undefined;
  const items: unknown[] = isState ? (value.messages as unknown[]) : Array.isArray(value) ? value : [value];
  if (isState && !items.length && Object.keys(value).length === 1) throw unreadable("it returned no messages");
  const isPair = (item: unknown): item is unknown[] => Array.isArray(item) && item.length === 2 && ROLES.has(item[0]);
  const messages = items.every(isPair) ? items.map(([role, content]) => ({ role, content })) : items;
  const read = messages.map(turnOf);
  const turns = read.filter((turn) => turn !== undefined);
  // Data may have a `type` and a `content` by chance, so a lone message must name its role.
  if (!turns.length || (items[0] === value && !(value as Table).role && !(value as Table).response_metadata))
    return undefined;

  // Google's ADK ends a failed run with an event that holds no message.
  const end = messages.at(-1);
  if (!read.at(-1) && isTable(end) && failureKey(end)) throw agentFault(`the agent reported an error: ${asText(end)}`);
  const last = turns.at(-1)!;
  if (last.role !== "assistant") {
    const cure = "return what the assistant said, or wrap data as { output: data }";
    throw unreadable(`the messages that it returned end with the ${last.role}'s; ${cure}`);
  }
  const asked = turns.findLastIndex(({ role }) => role === "user");
  const [earlier, since] = [turns.slice(0, Math.max(asked, 0)), turns.slice(asked + 1)];
  const own = since.filter(({ role }) => role === "assistant");
  const tool_calls = own.flatMap(callsOf);
  // An agent may write a user's turn itself, such as a critique. Only the case's own words show where history ends.
  const isCase = asked >= 0 && textOf(turns[asked]!.blocks) === request?.messages.at(-1)?.content;
  const doubtful = isCase ? [] : earlier;
  const unread =
    doubtful.some((turn) => callsOf(turn).length || resultsIn(turn)) ||
    [...doubtful, ...own].some(({ role, blocks }) => role === "assistant" && blocks.some(isUnread)) ||
    messages.some(
      (item, at) => (!isCase || at > read.indexOf(turns[asked])) && !read[at] && isTable(item) && isUnread(item),
    ) ||
    since.reduce((sum, turn) => sum + resultsIn(turn), 0) > tool_calls.length;
  // A history often keeps only what was said, so one with no calls in it does not show that none were made.
  const listsCalls =
    tool_calls.length > 0 || (asked >= 0 && own.every(({ fields }) => Array.isArray(fields.tool_calls)));
  // Without the user's turn, earlier model calls may be missing too.
  const counted = asked >= 0 && !doubtful.some(({ role }) => role === "assistant");
  const { messages: _messages, ...rest } = isState ? value : { messages: undefined };
  const about: Table = {
    ...last.fields,
    ...Object(last.fields.additional_kwargs),
    ...Object(last.fields.response_metadata),
  };
  // Google's ADK says why it stopped on the event that wraps the message.
  const holders = [last.fields, about, messages[read.lastIndexOf(last)] as Table, rest];
  const refusal = about.refusal ?? last.blocks.find((block) => block.refusal)?.refusal;
  // A history that ends in a call with no result was stopped there, as by an interrupt.
  const waits = asked >= 0 && callsOf(last).some((call) => (Object(call).output ?? Object(call).result) === undefined);
  return {
    text: textOf(last.blocks),
    ...(own.length > 1 && {
      earlier: own
        .slice(0, -1)
        .map(({ blocks }) => textOf(blocks))
        .filter(Boolean),
      calls_done: !callsOf(last).length,
    }),
    output: Object.keys(rest).length ? rest : undefined,
    tool_calls,
    calls_unknown: unread || !listsCalls,
    usage: counted ? sumUsage(own.map(countsOf)) : undefined,
    stop_reason: worstReason([
      waits && "tool_calls",
      stopReasonIn(holders),
      about.status === "incomplete" && about.status,
    ]),
    ...(typeof refusal === "string" && refusal && { flaw: "refused", flaw_detail: refusal }),
  };
}

function countsOf({ fields }: Turn): Usage | undefined {
  const given = fields.usage_metadata ?? fields.usage;
  const { input_tokens, output_tokens } = countsIn(given) ?? {};
  return input_tokens === undefined || output_tokens === undefined ? undefined : usageSchema.safeParse(given).data;
}
