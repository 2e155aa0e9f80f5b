import { parse } from "lossless-json";
import type { Reply } from "../core/reply.ts";
import { equal, type Table } from "../lib/json.ts";
import { objectsIn, shallowJson } from "./json-text.ts";
import type { Finding } from "./types.ts";

export interface VerdictReader {
  /** An object with any of these keys is meant as a verdict. */
  keys: string[];
  read(verdict: Table): Finding;
}

/** Escapes what judges leave raw inside their strings: line breaks, and backslashes as in `\(x\)`. */
function repaired(source: string): string {
  return source.replace(/"[^"\\]*(?:\\[^][^"\\]*)*"/g, (text) =>
    text.replace(/\\(?:["\\/bfnrt]|u[\da-fA-F]{4})|[\\\0-\x1f]/g, (found) =>
      found.length > 1 ? found : JSON.stringify(found).slice(1, -1),
    ),
  );
}

/** The source as JSON, if it is that or nearly. A last stray backslash, as in `"C:\"`, would hide a string's end. */
function asJson(source: string): string | undefined {
  const attempts = [source, repaired(source), repaired(source.replace(/(?<!\\)\\(?="\s*[,}])/g, "\\\\"))];
  return attempts.find((each) => shallowJson(each) !== undefined);
}

/** The object that a text ends with, but for a closing fence, tag or full stop. One inside a broken object is not it. */
function endingObject(text: string): { json: string; source: string } | undefined {
  const end = text.lastIndexOf("}") + 1;
  if (!/^[\s`~*.]*(?:<\/\w+>\s*)?$/.test(text.slice(end))) return undefined;
  const starts: number[] = [];
  let depth = 0;
  for (const { 0: brace, index } of text.matchAll(/\{\s*"|[{}]/g)) {
    if (brace === "}") depth = Math.max(0, depth - 1);
    else if (depth || brace !== "{") {
      if (!depth) starts.push(index);
      depth++;
    }
  }
  for (const start of starts.slice(-20)) {
    const source = text.slice(start, end);
    const json = asJson(source);
    if (json) return { json, source };
  }
  return undefined;
}

/** Without spacing or escapes, which a judge changes when it quotes. */
const squeezed = (text: string): string => text.replace(/[\s\\]+/g, "");

/** A verdict in words, under a heading or a key of the judge's own, or alone on a line. `Result: fails to ...` is prose. */
const STATED =
  /(?:\b(?:verdict|passed|pass(?!")|grade|decision|judge?ment|conclusion|outcome|result)[ *_"]{0,4}(?::| is )[\s*_"`]{0,9}|^[ *_#]{0,9}(?=(?:pass|fail)(?:ed)?[ *_.!]*$))(?:(pass(?:e[ds])?|true)|fail(?:ed|s)?|false)\b(?![ -](?!because|since|as )[a-z])/gim;

const wordsOf = (text: string): string => ` ${text} `.toLowerCase().replace(/[^a-z]+/g, " ");

/** Whether a reply states a verdict that no part of its finding bears out, and that is not quoted from `data`. */
function statesOtherwise(text: string, finding: Finding, data: string[]): boolean {
  const parts = finding.parts ?? [finding];
  return [...text.matchAll(STATED)].some(([words, passes]) => {
    if (parts.some(({ passed, score }) => (passes ? score !== 0 : !passed))) return false;
    return !wordsOf(data.join()).includes(wordsOf(words));
  });
}

/**
 * The judge's own verdict: the object that ends its reply, unless that is copied from `data`, the material it saw.
 * Its reasoning has been split off by then, as any target's is.
 */
export function verdictIn(reply: Reply, data: string[], { keys, read }: VerdictReader): Finding {
  if (reply.flaw) throw new Error(`its reply was ${reply.flaw.replace("_", " ")}`);
  const text = reply.text;
  const ending = endingObject(text);
  if (!ending && objectsIn(text).length && !text.trimEnd().endsWith("}"))
    throw new Error("its reply does not end with its verdict");
  if (!ending) throw new Error(/\{\s*"/.test(text) ? "its JSON is broken" : `it has no ${keys.join(" or ")}`);

  const isVerdict = (value: Table): boolean => keys.some((key) => Object.hasOwn(value, key));
  const quoted = data.flatMap((each) => objectsIn(each)).filter(({ value }) => isVerdict(value));
  const material = squeezed(data.join("\0"));
  const isQuoted = (value: Table, source: string): boolean =>
    material.includes(squeezed(source)) || quoted.some((each) => equal(value, each.value));

  const value = shallowJson(ending.json) as Table;
  if (!isVerdict(value)) throw new Error(`it has no ${keys.join(" or ")}`);
  if (isQuoted(value, ending.source)) throw new Error("it only repeats the answer's own words");
  // This parser refuses a key that is given twice with different values, where JSON.parse would keep the last.
  parse(ending.json);
  const finding = read(value);

  const outcome = ({ score, passed, parts }: Finding): unknown => [score, passed, parts?.map((part) => part.score)];
  for (const other of objectsIn(text)) {
    // A judge may restate the format that it was given, with dots for a reason.
    const meant = isVerdict(other.value) && !/"(\.{3}|…)"/.test(other.source) && !isQuoted(other.value, other.source);
    if (meant && !equal(outcome(read(other.value)), outcome(finding)))
      throw new Error("it holds verdicts that disagree");
  }
  if (statesOtherwise(text, finding, data)) throw new Error("it holds verdicts that disagree");
  return finding;
}
