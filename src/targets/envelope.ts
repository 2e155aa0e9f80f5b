import { isTable } from "../lib/json.ts";
import type { WireName } from "./model/providers.ts";

/** The API whose whole response a value is, and where its answer is. Graded as JSON, it would hide a cut-off or a call. */
export function envelopeOf(value: unknown): { wire: WireName; answer: string } | undefined {
  if (!isTable(value)) return undefined;
  const { choices, candidates, content, output, object } = value;
  const first = (list: unknown) => (Array.isArray(list) && isTable(list[0]) ? list[0] : {});
  if (
    object === "chat.completion" ||
    isTable(first(choices).message) ||
    first(choices).finish_reason === "content_filter"
  )
    return { wire: "chat", answer: "choices[0].message.content" };
  if (value.type === "message" && "stop_reason" in value && Array.isArray(content))
    return { wire: "anthropic", answer: "content" };
  if (object === "response" && Array.isArray(output)) return { wire: "responses", answer: "output" };
  const { finishReason, content: said } = first(candidates);
  if (finishReason || (isTable(said) && "parts" in said) || isTable(value.promptFeedback))
    return { wire: "gemini", answer: "candidates[0].content.parts" };
  return undefined;
}
