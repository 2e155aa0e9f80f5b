import type { Message, Part } from "./types.ts";

export function toMessages(input: string | Message[]): Message[] {
  return typeof input === "string" ? [{ role: "user", content: input }] : input;
}

/** A part as a model or a judge reads it. */
export function partText(part: Part): string {
  if (part.type === "text") return part.text;
  return part.type === "file"
    ? `<file path="${part.name}">\n${part.text}\n</file>`
    : `<image: ${part.path ?? part.media_type}>`;
}

export function contentText(
  content: Message["content"],
  show: (part: Part) => string = partText,
  gap = "\n\n",
): string {
  return typeof content === "string" ? content : content.map(show).join(gap);
}

/** An input as one text, for whatever takes no list of messages. A lone message needs no role in front of it. */
export function inputText(input: string | Message[], show: (part: Part) => string = partText): string {
  if (typeof input === "string") return input;
  const [only] = input;
  if (input.length === 1 && only!.role !== "assistant" && only!.role !== "tool")
    return contentText(only!.content, show);
  return input
    .map(({ role, content }) => `@[${role[0]!.toUpperCase()}${role.slice(1)}]:\n${contentText(content, show, "\n")}`)
    .join("\n\n");
}
