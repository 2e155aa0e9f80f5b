import type * as Api from "openai/resources/chat/completions";
import { contentText } from "../../../core/messages.ts";
import { addReasoning } from "../../../core/reasoning.ts";
import type { Reply, Usage } from "../../../core/reply.ts";
import type { Message } from "../../../core/types.ts";
import { toJson } from "../../../lib/json.ts";
import { CallError } from "../../types.ts";
import { longEnoughToCache, PROVIDERS } from "../providers.ts";
import { hasImage, toParts } from "./history.ts";
import { addCall, bearer, dataUrl, flawed, FULL_CONTEXT, stopped, usageOf } from "./wire.ts";
import type { Setup, Stops, Wire } from "./wire.ts";

const STOPS: Stops = {
  stop: "whole",
  tool_calls: "whole",
  function_call: "whole",
  // Compatible servers pass on their engines' own words.
  eos: "whole",
  eos_token: "whole",
  end_turn: "whole",
  stop_sequence: "whole",
  length: "truncated",
  max_tokens: "truncated",
  model_length: FULL_CONTEXT,
  content_filter: "blocked",
};

/** What compatible servers add to OpenAI's shapes. */
interface Extras {
  choices: { message: { reasoning_content?: string; reasoning?: string } }[];
  usage?: { prompt_cache_hit_tokens?: number; cost?: number; cost_in_usd_ticks?: number };
}
type Completion = Api.ChatCompletion & Extras;
type Chunk = { type: string; text?: string; thinking?: Chunk[] };

function turnOf(message: Message, provider: string): Api.ChatCompletionMessageParam {
  const { role, content, turn } = message;
  if (turn) return turn as Api.ChatCompletionAssistantMessageParam;
  if (role === "user" && hasImage(content)) {
    const parts = toParts(
      content,
      (text) => ({ type: "text" as const, text }),
      (image) => ({ type: "image_url" as const, image_url: { url: dataUrl(image) } }),
    );
    return { role, content: parts };
  }
  const text = contentText(content);
  if (role === "tool") return { role, tool_call_id: message.tool_call_id!, content: text };
  if (role !== "assistant" || !message.tool_calls) return { role, content: text };
  const tool_calls = message.tool_calls.map(({ id, name, args = {} }) => ({
    id: id!,
    type: "function" as const,
    function: { name, arguments: toJson(args) },
  }));
  return { role, content: text || null, tool_calls, ...(provider === "deepseek" && { reasoning_content: "" }) };
}

function systemTurn(text: string, { provider, model }: Setup): Api.ChatCompletionSystemMessageParam {
  // Anthropic's models cache only what is marked, also behind OpenRouter.
  const marked = provider === "openrouter" && model.startsWith("anthropic/") && longEnoughToCache(text);
  const part = { type: "text" as const, text, cache_control: { type: "ephemeral" } };
  return { role: "system", content: marked ? [part] : text };
}

function usageIn({ usage }: Completion): Usage | undefined {
  if (!usage) return undefined;
  const { prompt_tokens: input, completion_tokens: output, prompt_tokens_details: cache } = usage;
  const reasoning = usage.completion_tokens_details?.reasoning_tokens;
  // Some servers count reasoning beside the output and not within it, which only the total gives away.
  const allOutput = reasoning && usage.total_tokens === input + output + reasoning ? output + reasoning : output;
  const read = cache?.cached_tokens ?? usage.prompt_cache_hit_tokens;
  return usageOf(input, allOutput, read, cache?.cache_write_tokens, reasoning);
}

export const chat: Wire = {
  version: "/v1",
  path: () => "/chat/completions",
  headers: bearer,

  body({ system, messages, tools, schema }, setup) {
    const { provider, model, temperature, max_tokens, effort } = setup;
    const turns = messages.map((message) => turnOf(message, provider));
    if (system) turns.unshift(systemTurn(system, setup));
    const renamed = max_tokens !== undefined && PROVIDERS.get(provider)?.cap;
    const nested = provider === "openrouter";
    return {
      model,
      messages: turns,
      tools: tools?.map(({ name, description, parameters, strict }) => ({
        type: "function",
        function: { name, description, parameters, strict: strict || undefined },
      })),
      response_format: schema && { type: "json_schema", json_schema: { name: "answer", schema, strict: true } },
      temperature,
      max_tokens: renamed ? undefined : max_tokens,
      max_completion_tokens: renamed ? max_tokens : undefined,
      reasoning_effort: nested ? undefined : (effort as Api.ChatCompletionReasoningEffort),
      reasoning: nested && effort ? { effort } : undefined,
    } satisfies Api.ChatCompletionCreateParamsNonStreaming & { reasoning?: object };
  },

  read(body: Completion) {
    const choice = body.choices?.[0];
    const usage = usageIn(body);
    const finish: string | undefined = choice?.finish_reason;
    if (finish === "error" || finish === "insufficient_system_resource")
      throw new CallError("provider", "retry", `the provider broke off its reply (${finish})`, { usage });
    // A filter may leave no message at all.
    const message = choice?.message ?? (finish === "content_filter" ? ({} as never) : undefined);
    if (typeof message !== "object" || !message) throw new TypeError("it has no choices[0].message");

    const reply: Reply = { text: "", tool_calls: [], usage, served_model: body.model, turn: message };
    const ticks = body.usage?.cost_in_usd_ticks;
    const cost = typeof ticks === "number" ? ticks / 1e10 : body.usage?.cost;
    if (typeof cost === "number") reply.cost = cost;
    if (message.refusal) flawed(reply, "refused", message.refusal);
    stopped(reply, finish, STOPS);
    addReasoning(reply, message.reasoning_content || message.reasoning);
    const content = message.content as string | Chunk[] | null | undefined;
    if (typeof content === "string") reply.text = content;
    else {
      for (const chunk of content ?? []) {
        if (chunk.type === "text") reply.text += chunk.text ?? "";
        else for (const thought of chunk.thinking ?? []) addReasoning(reply, thought.text);
      }
    }
    for (const call of message.tool_calls ?? []) {
      if (call.type === "custom") addCall(reply, call.custom.name, { input: call.custom.input }, call.id);
      else addCall(reply, call.function?.name, call.function?.arguments, call.id);
    }
    // The API's first spelling of a call, which some servers still use.
    const older = message.function_call;
    if (older?.name && !reply.tool_calls.length) addCall(reply, older.name, older.arguments, undefined);
    return reply;
  },
};
