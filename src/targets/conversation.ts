// Messages that an agent returned in place of an answer. Only what the assistant said last is the answer.
import { sumUsage, type Usage } from "../core/reply.ts";
import { asText, isTable, type Table } from "../lib/json.ts";
import { unreadable } from "./types.ts";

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
const TEXTS = [undefined, "text", "output_text"];

const typeOf = (block: Table) => (block.type ?? block.part_kind) as string;
const isResult = (block: Table): boolean =>
  RESULTS.includes(typeOf(block)) || !!(block.functionResponse ?? block.function_response);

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

function callsOf({ fields, blocks }: Turn): unknown[] {
  const inBlocks = blocks.flatMap((block) =>
    CALLS.includes(typeOf(block))
      ? { name: block.tool_name, ...block }
      : ((block.functionCall ?? block.function_call ?? []) as Table),
  );
  // LangChain lists a call in both places.
  const listed = [fields.tool_calls ?? [], fields.invalid_tool_calls ?? []].flat();
  return listed.length ? listed : inBlocks;
}

/** A state with one of these keys says for itself where its answer is, so it is read as data. */
const ANSWER_KEY = /^(text|output|answer|reply|response|result|structured_response|final_\w+|error|spans|tool_calls)$/;

/** A message, a list of them or a state that has `messages`, as a reply object. Undefined for any other value. */
export function readConversation(value: unknown): Table | undefined {
  const isState = isTable(value) && Array.isArray(value.messages);
  if (isState && Object.keys(value).some((key) => ANSWER_KEY.test(key))) return undefined;
  const items: unknown[] = isState ? (value.messages as unknown[]) : Array.isArray(value) ? value : [value];
  const isPair = (item: unknown): item is unknown[] => Array.isArray(item) && item.length === 2 && ROLES.has(item[0]);
  const messages = items.every(isPair) ? items.map(([role, content]) => ({ role, content })) : items;
  const turns = messages.flatMap((item) => turnOf(item) ?? []);
  // Data may have a `type` and a `content` by chance, so a lone message must name its role.
  if (!turns.length || (items[0] === value && !(value as Table).role && !(value as Table).response_metadata))
    return undefined;

  const last = turns.at(-1)!;
  if (last.role !== "assistant") {
    const cure = "return what the assistant said, or wrap data as { output: data }";
    throw unreadable(`the messages that it returned end with the ${last.role}'s; ${cure}`);
  }
  const asked = turns.findLastIndex(({ role }) => role === "user");
  const own = turns.slice(asked + 1).filter(({ role }) => role === "assistant");
  const tool_calls = own.flatMap(callsOf);
  // A history often keeps only what was said, so one with no calls in it does not show that none were made.
  const complete = asked >= 0 && own.every(({ fields }) => Array.isArray(fields.tool_calls));
  const { messages: _messages, ...rest } = isState ? value : { messages: undefined };
  const about: Table = { ...last.fields, ...(last.fields.response_metadata as Table) };
  const texts = last.blocks.filter((block) => TEXTS.includes(typeOf(block)) && !block.thought);
  const refusal = about.refusal ?? last.blocks.find((block) => block.refusal)?.refusal;
  return {
    text: texts.map((block) => asText(block.text ?? block.content ?? "")).join(""),
    output: Object.keys(rest).length ? rest : undefined,
    tool_calls,
    calls_unknown: !tool_calls.length && !complete,
    // Without the user's turn, earlier model calls may be missing too.
    usage: asked < 0 ? undefined : sumUsage(own.map(({ fields }) => countsOf(fields.usage_metadata ?? fields.usage))),
    stop_reason: about.finish_reason ?? about.stop_reason ?? (about.status === "incomplete" ? about.status : undefined),
    ...(typeof refusal === "string" && refusal && { flaw: "refused", flaw_detail: refusal }),
  };
}

function countsOf(usage: unknown): Usage | undefined {
  const { input_tokens, output_tokens } = Object(usage);
  return typeof input_tokens === "number" && typeof output_tokens === "number"
    ? { input_tokens, output_tokens }
    : undefined;
}
