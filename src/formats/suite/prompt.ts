// A suite's prompt, which is text or a list of messages.
import { contentText } from "../../core/messages.ts";
import type { Suite } from "../../core/types.ts";
import { displayPath } from "../../lib/files.ts";
import { SpecError } from "../../lib/problems.ts";

export type Prompt = Pick<Suite, "prompt_file" | "prompt_messages"> & { prompt: string };

/** The text that `{{name}}` is looked for in. */
export const templateOf = ({ prompt, prompt_messages }: Prompt): string =>
  prompt_messages?.map((message) => contentText(message.content)).join("\n") ?? prompt;

/** Invisible characters, such as a zero-width space, are no prompt either. */
export const isBlankPrompt = (prompt: Prompt): boolean => !/[^\s\p{Cc}\p{Cf}]/u.test(templateOf(prompt));

/** A prompt's file as a suite holds it, or a SpecError. One that will not be sent may be still to write. */
export async function readPrompt({ text, path }: { text: string; path: string }, sent = true): Promise<Prompt> {
  const mayHoldMessages = /\.(jsonl?|ya?ml)$/i.test(path);
  const messages = mayHoldMessages && (await import("./prompt-messages.ts")).messagesIn(path, text);
  const read: Prompt = { prompt: text, prompt_file: path, ...(messages && { prompt_messages: messages }) };
  if (sent && isBlankPrompt(read))
    throw new SpecError(`${displayPath(path)}: the prompt is empty; write it, or name another file`);
  return read;
}
