import { contentText } from "../core/messages.ts";
import { type Reply, textReply } from "../core/reply.ts";
import { ANSWER_PATH } from "./answer.ts";
import { rulesOf } from "./extensions.ts";
import { jsonIn, type Parse } from "./json-text.ts";
import { endsOf } from "./look.ts";
import { follow, parsePath } from "./path.ts";
import { messagesOf } from "./spans.ts";
import type { Subject } from "./types.ts";

// The user reads more than the last answer: each turn's, and what was said between tool calls.

/** One thing that the assistant said. */
interface Said {
  /** Where, as a reason puts it. */
  place: string;
  /** The subject as if this were its whole reply. */
  subject: Subject;
  /** The check's path, as it applies here. */
  on?: string;
}

function beforeAnswer(reply: Reply): string[] {
  const texts = messagesOf(reply).flatMap(({ role, content }) => (role === "assistant" ? contentText(content) : []));
  const answer = texts.lastIndexOf(reply.text);
  return texts.filter((text, at) => at !== answer && text.trim());
}

const isData = ({ text }: Reply, parse?: Parse): boolean =>
  jsonIn(text, parse).some((value) => typeof value === "object");

/** Whether a path leads into a reply that is data, whether or not that has the field. */
function hasFields(subject: Subject, on: string, parse?: Parse): boolean {
  if (isData(subject.reply, parse)) return true;
  return endsOf(follow(subject, on, { parse })).some((end) => "value" in end);
}

export const readsAnswer = (on = "answer"): boolean => ["answer", "output"].includes(parsePath(on)[0] as string);

/** Each thing that the assistant said, for a check that reads the answer. The answer comes last; alone, it gives none. */
export function eachSaid(whole: Subject, check: { on?: string; parse?: Parse; of_words?: boolean }): Said[] {
  const { on, parse, of_words } = check;
  const { turns, messages, earlier } = whole.reply;
  if (!(turns ?? messages ?? earlier) || whole.span !== undefined || rulesOf(whole.case) || !readsAnswer(on)) return [];
  return (turns ?? [whole.reply]).flatMap((turn, at) =>
    [...beforeAnswer(turn).map(textReply), turn].flatMap((reply): Said | Said[] => {
      // A turn that stopped at a call gave no answer, but its words were still said.
      const subject = { ...whole, reply: { ...reply, interim: undefined } };
      const place = [turns && `turn ${at + 1}`, reply !== turn && "before the answer"].filter(Boolean).join(", ");
      if (!of_words) return reply === turn || isData(reply, parse) ? { place, subject, on } : [];
      if (!on || hasFields(subject, on, parse)) return { place, subject, on };
      // A turn in prose has no fields, and all of it was said. A remark between calls is no `answer.action`.
      return reply === turn || ANSWER_PATH.test(on) ? { place, subject, on: "answer" } : [];
    }),
  );
}

/** What a path leads to in each thing that was said before the last answer. */
export function earlierValues(subject: Subject, on?: string): unknown[] {
  return eachSaid(subject, { on, of_words: true })
    .slice(0, -1)
    .flatMap((said) => endsOf(follow(said.subject, said.on ?? "answer")))
    .flatMap((end) => ("value" in end ? [end.value] : []));
}
