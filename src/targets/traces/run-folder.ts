// The trials of one of our own runs, as stored answers.
import { dirname, join } from "node:path";
import { askedOf } from "../../core/messages.ts";
import type { Reply } from "../../core/reply.ts";
import { storedReply } from "../../core/stored-reply.ts";
import type { Case } from "../../core/types.ts";
import { kindAt, readText } from "../../lib/files.ts";
import { asText, isTable, sortedJson, type Table, tryJson } from "../../lib/json.ts";
import { REDACTED } from "../../lib/redact.ts";
import { eachLine, lineReader, type Place } from "../../lib/stream.ts";
import { agentFault } from "../types.ts";

/** Whether stored text is the same as today's, but for the secrets that were hidden in it. */
function sameButForSecrets(stored: string, today: string): boolean {
  const [first, ...rest] = stored.split(REDACTED) as [string, ...string[]];
  if (!rest.length || !today.startsWith(first) || !today.endsWith(rest.at(-1)!)) return stored === today;
  let at = first.length;
  return rest.every((part) => {
    const found = today.indexOf(part, at);
    at = found + part.length;
    return found >= 0;
  });
}

/** Gives the way to tell whether a case asks what it did in the run. Trials copied without their cases cannot tell. */
function askedAlike(file: string): (item: Case) => boolean {
  if (kindAt(file) !== "file") return () => true;
  const places = new Map<unknown, Place>();
  eachLine(file, (text, place) => void places.set(Object(tryJson(text)).id, place));
  const read = lineReader(file);
  return (item) => {
    const place = places.get(item.id);
    const stored = place && (tryJson(read(place)) as Case);
    return !!stored && sameButForSecrets(sortedJson(askedOf(stored, stored)), sortedJson(askedOf(item, stored)));
  };
}

/** Gives the way to read a line of this trials.jsonl as the reply to a case. */
export function trialReplies(file: string): (trial: Table, item: Case) => Reply {
  const infoFile = join(dirname(file), "run.json");
  const info = kindAt(infoFile) === "file" ? tryJson(readText(infoFile)) : undefined;
  const isCurrent = askedAlike(join(dirname(file), "cases.jsonl"));
  return ({ response, reply, trace, reason, latency_ms, reused, redacted }, item) => {
    // With its key taken out, a reply might pass the very check that is there to catch the leak.
    if (redacted) throw agentFault("the stored reply had a key taken out; run the case again");
    if (!isCurrent(item)) throw agentFault("the case has been edited since this reply was given; run it again");
    if (!isTable(response)) throw agentFault(`the stored trial has no reply: ${asText(reason)}`);
    const elapsed = response.elapsed ?? (reused === "cache" ? undefined : latency_ms || undefined);
    const spans = Array.isArray(trace) ? trace.filter(Boolean) : undefined;
    const line = { response: { ...response, elapsed } as Partial<Reply>, reply: asText(reply), trace: spans };
    return storedReply(line, !!Object(info).marks_unknown_calls);
  };
}
