import { toMessages } from "../core/messages.ts";
import { addUsage, type Reply, type Usage } from "../core/reply.ts";
import type { Message } from "../core/types.ts";
import { mean } from "../lib/collections.ts";
import { transcriptText } from "./answer.ts";
import { earned, openCode, reaches } from "./combine.ts";
import { gradeReply } from "./grade.ts";
import type { CheckResult, GradeContext, Subject, Verdict } from "./types.ts";

export interface Talk {
  /** The history to start from. */
  opening: Message[];
  /** The reply to turn number `at`, from 0. */
  answer(messages: Message[], at: number): Promise<Reply>;
  /** Told the conversation so far after each reply, so that what was paid for is kept whatever happens next. */
  keep(reply: Reply): void;
}

const AGGREGATES = {
  mean,
  min: (scores: number[]) => Math.min(...scores),
  max: (scores: number[]) => Math.max(...scores),
};

/** Plays a case's turns against the real replies, grading each, and then all of them by the case's own checks. */
export async function converse(subject: Omit<Subject, "reply">, talk: Talk, context: GradeContext): Promise<Verdict> {
  const item = subject.case;
  const { aggregate = "mean", stop_on_failure, window } = item.conversation ?? {};
  const history = [...talk.opening];
  const replies: Reply[] = [];
  const verdicts: [name: string, verdict: Verdict][] = [];

  for (const [at, turn] of item.turns!.entries()) {
    const name = `turn ${at + 1}`;
    if (stop_on_failure && verdicts.some(([, verdict]) => !verdict.passed)) {
      verdicts.push([name, { passed: false, score: 0, reason: "not sent, as an earlier turn failed", checks: [] }]);
      continue;
    }
    history.push(...toMessages(turn.input));
    const input = window ? recent(history, window) : [...history];
    const reply = await talk.answer(input, at);
    history.push(
      ...(reply.messages ?? [
        { role: "assistant", content: reply.text, turn: reply.tool_calls.length ? undefined : reply.turn },
      ]),
    );
    replies.push(reply);
    talk.keep(together(replies, history.slice(talk.opening.length)));
    const asked = { ...item, input, checks: turn.checks, reference: turn.reference, turns: undefined };
    verdicts.push([name, await gradeReply({ ...subject, case: asked, reply, elapsed: reply.elapsed }, context)]);
  }
  if (item.checks.length) {
    const transcript = transcriptText(history);
    const whole = together(replies, history.slice(talk.opening.length));
    const reply = (item as { grades_transcript?: boolean }).grades_transcript ? asTranscript(whole, transcript) : whole;
    verdicts.push([
      "conversation",
      await gradeReply({ ...subject, reply, transcript, elapsed: reply.elapsed }, context),
    ]);
  }

  const checks = verdicts.map(([name, { passed, code, score, reason, checks: parts }]): CheckResult => ({
    name,
    passed,
    code,
    score,
    reason,
    parts,
  }));
  const reason = checks.flatMap((check) => (check.passed ? [] : `${check.name}: ${check.reason}`)).join("; ");
  const open = verdicts.find(([, verdict]) => verdict.passed === null)?.[1];
  if (open) return { passed: null, score: null, reason, checks, code: openCode(open), error: open.error };
  const flaw = verdicts.find(([, verdict]) => verdict.flaw)?.[1].flaw;
  if (verdicts.some(([, verdict]) => verdict.checks.some((check) => check.required)))
    return { passed: false, score: 0, reason, checks, flaw };
  const bar = item.threshold;
  const score = AGGREGATES[aggregate](checks.map((check) => earned(check, bar)));
  const passed = !flaw && (bar === undefined ? checks.every((check) => check.passed) : reaches(score, bar));
  return { passed, score, reason: passed ? "" : reason, checks, flaw };
}

/** The system messages, and the last `turns` exchanges. */
function recent(history: Message[], turns: number): Message[] {
  const others = history.filter((message) => message.role !== "system");
  let from = Math.max(0, others.length - 2 * turns);
  // No wire takes a tool's result without the call that it answers.
  while (from > 0 && others[from]!.role === "tool") from--;
  return [...history.filter((message) => message.role === "system"), ...others.slice(from)];
}

/** A conversation whose answer is all that was said in it, by anyone. */
const asTranscript = (reply: Reply, text: string): Reply => ({ ...reply, text, output: undefined, turns: undefined });

/** A sum that left out a turn would be too low, so it is unknown. */
function totalUsage(turns: Reply[]): Usage | undefined {
  if (turns.some(({ usage }) => !usage)) return undefined;
  const total = turns.reduce<Usage>((sum, { usage }) => addUsage(sum, usage), {});
  for (const key of ["input_tokens", "output_tokens", "total_tokens"])
    if (turns.some(({ usage }) => usage![key] === undefined)) delete total[key];
  return total;
}

/** Several turns' replies as one: the last answer, with every call and all the spend. */
function together(turns: Reply[], messages: Message[]): Reply {
  const total = (key: "cost" | "elapsed"): number | undefined =>
    turns.some((reply) => reply[key] === undefined) ? undefined : turns.reduce((sum, reply) => sum + reply[key]!, 0);
  let before = 0;
  const trace = turns.flatMap((reply) => {
    const offset = before;
    before += reply.trace?.length ?? 0;
    return (reply.trace ?? []).map((span) =>
      span.parent === undefined ? span : { ...span, parent: span.parent + offset },
    );
  });
  return {
    ...turns.at(-1)!,
    tool_calls: turns.flatMap((reply) => reply.tool_calls),
    calls_unknown: turns.some((reply) => reply.calls_unknown) || undefined,
    usage: totalUsage(turns),
    cost: total("cost"),
    elapsed: total("elapsed"),
    trace: trace.length ? trace : undefined,
    messages,
    turns: [...turns],
  };
}
