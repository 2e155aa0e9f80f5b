import { createHash } from "node:crypto";
import { readdirSync } from "node:fs";
import { basename, join } from "node:path";
import { holdsMessages, replyFromAgentv } from "../../compat/agentv/reply.ts";
import { type Reply, withLastOutput } from "../../core/reply.ts";
import { countIn } from "../../lib/collections.ts";
import { decodeText, displayPath, kindAt, readBytes } from "../../lib/files.ts";
import { jsonFault } from "../../lib/json-file.ts";
import { asText, isTable, type Table, tooDeep, tryJson } from "../../lib/json.ts";
import { collect, describeIssues, type Issue, SpecError } from "../../lib/problems.ts";
import { eachLine, lineReader } from "../../lib/stream.ts";
import { validate } from "../../lib/validate.ts";
import { readReply } from "../agent-reply.ts";
import { agentFault } from "../types.ts";
import { type OtelSpan, otlpSchema, replyFromOtel } from "./otlp.ts";

/** A stored answer. It is converted when asked for, so that a bad one errors its own trial alone. */
interface Stored {
  /** `file:line` */
  place: string;
  reply(): Reply;
}

export const ID_ATTRIBUTES = ["case.id", "test.case.name", "gen_ai.conversation.id", "session.id"];

function filesIn(path: string): string[] {
  if (kindAt(path) !== "folder") return [path];
  if (kindAt(join(path, "trials.jsonl"))) return [join(path, "trials.jsonl")];
  return readdirSync(path, { withFileTypes: true })
    .filter(
      (entry) => !entry.name.startsWith(".") && (entry.isDirectory() || /\.(json|jsonl|ndjson)$/i.test(entry.name)),
    )
    .map((entry) => join(path, entry.name))
    .sort()
    .flatMap(filesIn);
}

/** The record on a line, or undefined for one that is blank or, with a problem added, broken. */
function recordOn(line: string, place: string, problems: string[]): unknown {
  const record = tryJson(line);
  if (record === undefined && line.trim()) problems.push(`${place}: not valid JSON: ${jsonFault(line).why}`);
  return record;
}

/** A file's records with their places: one JSON value, a list of them, or one to a line. */
function recordsIn(text: string, file: string, problems: string[]): [place: string, record: unknown][] {
  const whole = tryJson(text);
  if (Array.isArray(whole) && whole.some((item) => isTable(item) && "role" in item)) return [[file, { output: whole }]];
  if (whole !== undefined)
    return Array.isArray(whole) ? whole.map((item, at) => [`${file}[${at}]`, item]) : [[file, whole]];
  const lines = text.split(/\r\n?|\n/);
  if (/\.json$/i.test(file) && tryJson(lines[0]!) === undefined) {
    const { why, line } = jsonFault(text);
    throw new SpecError(`${file}:${line}: not valid JSON: ${why}`);
  }
  return lines.flatMap((line, at): [string, unknown][] => {
    const record = recordOn(line, `${file}:${at + 1}`, problems);
    return record === undefined ? [] : [[`${file}:${at + 1}`, record]];
  });
}

function replyFromTrial({ response, reply, trace, reason, latency_ms, reused }: Table): Reply {
  if (!isTable(response)) throw agentFault(`the stored trial has no reply: ${asText(reason)}`);
  const elapsed = response.elapsed ?? (reused === "cache" ? undefined : latency_ms || undefined);
  const text = asText(reply);
  const spans = Array.isArray(trace) ? trace.filter(Boolean) : undefined;
  return { tool_calls: [], ...response, text, trace: withLastOutput(spans, text), elapsed } as Reply;
}

function replyFromRecord(record: Table): Reply {
  const theirs = ["token_usage", "cost_usd", "duration_ms", "test_id"].some((key) => key in record);
  if (holdsMessages(record) || (theirs && "text" in record && !record.tool_calls)) return replyFromAgentv(record);
  const { id: _id, case: _case, rep: _rep, input: _input, metadata: _metadata, ...reply } = record;
  return readReply(reply);
}

const stored = (place: string, load: () => unknown, convert: (record: Table) => Reply): Stored => ({
  place,
  reply() {
    const record = load();
    if (!isTable(record)) throw agentFault("the file changed while it was being graded");
    return convert(record);
  },
});

/** Every stored answer under a path, by case id and then by repetition. */
export async function readTraces(
  path: string,
  idAttributes: string[],
): Promise<{ cases: Map<string, Map<number, Stored>>; hash: string; problems: string[] }> {
  const cases = new Map<string, Map<number, Stored>>();
  const problems: string[] = [];
  const hash = createHash("sha256");
  const otel = new Map<string, { file: string; place: string; spans: OtelSpan[] }>();
  const stem = (file: string): string => basename(file).replace(/\.\w+$/, "");
  function add(id: unknown, rep: unknown, entry: Stored, replace = false): void {
    const reps = cases.get(asText(id)) ?? new Map<number, Stored>();
    const at = typeof rep === "number" ? rep : reps.size + 1;
    const earlier = reps.get(at)?.place;
    // Within one trials.jsonl the last line stands; anywhere else, nobody can say which was meant.
    if (earlier && !(replace && earlier.replace(/:\d+$/, "") === entry.place.replace(/:\d+$/, "")))
      problems.push(`${entry.place}: case ${asText(id)}, rep ${at} is also at ${earlier}; keep one`);
    cases.set(asText(id), reps.set(at, entry));
  }

  /** `load` gives the record when it is needed; `name` is its case if it names none. */
  function take(file: string, place: string, record: unknown, load: () => unknown, name?: string): void {
    if (!isTable(record) || tooDeep(record)) problems.push(`${place}: expected a JSON object, at most 100 levels deep`);
    else if ("resourceSpans" in record) {
      const issues: Issue[] = [];
      for (const span of validate(otlpSchema, record, issues) ?? []) {
        if (!otel.has(span.traceId)) otel.set(span.traceId, { file, place, spans: [] });
        otel.get(span.traceId)!.spans.push(span);
      }
      problems.push(...describeIssues(issues.slice(0, 5), place));
    } else {
      const id = record.case ?? record.test_id ?? record.id ?? name;
      const trial = "outcome" in record;
      const rep = typeof record.attempt === "number" ? record.attempt + 1 : record.rep;
      if (id === undefined) problems.push(`${place}: id: missing; add the id of the case that it answers`);
      else add(id, rep, stored(place, load, trial ? replyFromTrial : replyFromRecord), trial);
    }
  }

  /** A run's trials have no size limit, so only their places are kept. */
  function readTrials(file: string): void {
    const name = displayPath(file);
    const readAgain = lineReader(file);
    let line = 0;
    eachLine(file, (text, at) => {
      hash.update(text);
      const place = `${name}:${++line}`;
      const record = recordOn(text, place, problems);
      if (record !== undefined) take(file, place, record, () => tryJson(readAgain(at)));
    });
  }

  function readFile(file: string): void {
    hash.update(basename(file));
    if (basename(file) === "trials.jsonl" && kindAt(file)) return readTrials(file);
    const bytes = readBytes(file);
    hash.update(bytes);
    const records = recordsIn(decodeText(bytes, displayPath(file)), displayPath(file), problems);
    for (const [place, record] of records)
      take(file, place, record, () => record, records.length === 1 ? stem(file) : undefined);
  }
  for (const file of filesIn(path)) await collect(problems, () => readFile(file));

  const perFile = new Map<string, number>();
  for (const { file } of otel.values()) countIn(perFile, file);
  for (const { file, place, spans } of otel.values()) {
    const tagged = idAttributes.flatMap(
      (key) => spans.find((span) => span.attributes[key] !== undefined)?.attributes[key] ?? [],
    );
    // A collector's file also holds traces that answer no case.
    const id = tagged[0] ?? (perFile.get(file) === 1 ? stem(file) : undefined);
    if (id !== undefined) add(id, undefined, { place, reply: () => replyFromOtel(spans) });
  }
  if (!cases.size && !problems.length) {
    const cure = otel.size
      ? `no span names its case; set the attribute ${idAttributes[0]}, or id_attribute`
      : "it holds no traces";
    problems.push(`${displayPath(path)}: ${cure}`);
  }
  return { cases, hash: hash.digest("hex").slice(0, 16), problems };
}
