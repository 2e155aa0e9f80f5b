import type { Reply } from "./reply.ts";

export function addReasoning(reply: Reply, text: unknown): void {
  if (typeof text === "string" && text) reply.reasoning = reply.reasoning ? `${reply.reasoning}\n\n${text}` : text;
}

/** Moves a leading `<think>` block out of the answer. Some chat templates open it in the prompt, so only its end shows. */
export function splitThinking(reply: Reply, mayLackStart: boolean): void {
  for (let text = reply.text; text.includes("think>"); text = reply.text, mayLackStart = false) {
    const opened = /^\s*<think>/.exec(text)?.[0].length;
    const end = text.indexOf("</think>");
    if (
      !opened &&
      !(mayLackStart && /^(?:\n|$)/.test(text.slice(end + 8, end + 9)) && end >= 0 && !text.includes("<think>"))
    )
      return;
    addReasoning(reply, text.slice(opened, end < 0 ? undefined : end).trim());
    reply.text = end < 0 ? "" : text.slice(end + 8).trimStart();
  }
}
