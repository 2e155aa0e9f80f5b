import { contentText, toMessages } from "../core/messages.ts";
import type { Reply } from "../core/reply.ts";
import type { Message } from "../core/types.ts";
import { asText, isTable, type Table } from "../lib/json.ts";
import { listed } from "./show.ts";
import { messagesOf } from "./spans.ts";
import { NoVerdict, type Subject } from "./types.ts";

// The answer is what the assistant said to the user: not the user's words, and not a dump of data that holds both.

/** The data that an agent returned in place of text. The reply's text is then only that data as JSON. */
function dataOf({ output, text }: Reply): object | undefined {
  return typeof output === "object" && output && text === asText(output) ? output : undefined;
}

const isMessage = (item: unknown): item is Table => isTable(item) && typeof item.role === "string" && "content" in item;

/** A message's words, without the parts that hold reasoning or calls. */
function wordsOf({ content }: Table): string {
  if (!Array.isArray(content)) return typeof content === "string" ? content : "";
  return content.flatMap((part) => (/^(output_)?text$/.test(part?.type) ? part.text : [])).join("\n\n");
}

/** The assistant's turns, where the agent returned a list of messages. */
function listedTurns(reply: Reply): string[] | undefined {
  const data = dataOf(reply);
  const list = isTable(data) ? data.messages : data;
  if (!Array.isArray(list) || !list.some(isMessage)) return undefined;
  return list.flatMap((item) => (isMessage(item) && item.role === "assistant" && wordsOf(item)) || []);
}

/** What the assistant said last. */
export function lastAnswer(reply: Reply): string {
  const turns = listedTurns(reply);
  return turns ? (turns.at(-1) ?? "") : reply.text;
}

/** All that the assistant said, over the turns of a conversation. `read` gives the words of a reply that is no list. */
export function wholeAnswer({ reply, case: item }: Subject, read = (turn: Reply): string => turn.text): string {
  if (!reply.turns && reply.output === undefined) return reply.text;
  // A list may repeat the history that the agent was given.
  const heard = new Set(
    toMessages(item.input).map(({ role, content }) => role === "assistant" && contentText(content)),
  );
  const said = (reply.turns ?? [reply]).flatMap((turn) => {
    const turns = listedTurns(turn)?.filter((text, at, all) => at === all.length - 1 || !heard.has(text));
    for (const text of turns ?? []) heard.add(text);
    return turns ?? read(turn);
  });
  return said.join("\n\n");
}

/** Each text in some data, by its path. */
function textsIn(value: unknown, path: string): [path: string, text: string][] {
  if (typeof value === "string") return value.trim() ? [[path, value]] : [];
  if (Array.isArray(value)) return value.flatMap((item, at) => textsIn(item, `${path}[${at}]`));
  if (!isTable(value)) return [];
  const step = (key: string): string => (/^[^.[\]]+$/.test(key) ? `.${key}` : `[${JSON.stringify(key)}]`);
  return Object.entries(value).flatMap(([key, item]) => textsIn(item, path + step(key)));
}

/** What a text test with no `on` reads in a reply. In data with several texts, any could be the answer or its sources. */
export function onlyText(reply: Reply): string {
  const texts = textsIn(dataOf(reply), "output");
  if (texts.length < 2) return texts[0]?.[1] ?? reply.text;
  const paths = listed(texts.map(([path]) => path));
  const reason = `the agent returned data with several texts; say which is the answer, with \`on\` as one of: ${paths}`;
  throw new NoVerdict(reason, { code: "unknown", error: "check" });
}

export function transcriptText(messages: Message[]): string {
  return messages.map(({ role, content }) => `${role}: ${contentText(content)}`).join("\n\n");
}

/** All that was said, by anyone. */
export function transcriptOf({ transcript, case: item, reply }: Subject): string {
  return transcript ?? transcriptText([...toMessages(item.input), ...messagesOf(reply)]);
}
