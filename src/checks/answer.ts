import { contentText, toMessages } from "../core/messages.ts";
import type { Reply } from "../core/reply.ts";
import type { Message } from "../core/types.ts";
import { asText, isTable } from "../lib/json.ts";
import { listed } from "./show.ts";
import { messagesOf } from "./spans.ts";
import { NoVerdict, type Subject } from "./types.ts";

// The answer is what the assistant said to the user: not the user's words, and not a dump of data that holds both.

/** The data that an agent returned in place of text. The reply's text is then only that data as JSON. */
function dataOf({ output, text }: Reply): object | undefined {
  return typeof output === "object" && output && text === asText(output) ? output : undefined;
}

/** All that the assistant said, over the turns of a conversation. `read` gives the words of one turn. */
export function wholeAnswer(reply: Reply, read = (turn: Reply): string => turn.text): string {
  return reply.turns ? reply.turns.map(read).join("\n\n") : read(reply);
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

/** All that was said, by anyone. Of a stored conversation, the user's turns are known where its traces hold them. */
export function transcriptOf({ transcript, case: item, reply }: Subject): string {
  if (transcript !== undefined) return transcript;
  const said = (reply.turns ?? [reply]).flatMap((turn, at) => {
    const asked = at ? turn.root?.input : undefined;
    return [...(typeof asked === "string" ? toMessages(asked) : []), ...messagesOf(turn)];
  });
  return transcriptText([...toMessages(item.input), ...said]);
}
