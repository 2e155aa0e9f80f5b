// Text that is no answer, but a stream or an object written out. It holds the user's words and reasoning as well.
import { isTable, type Table, tryJson } from "../lib/json.ts";
import { excerpt } from "../lib/text.ts";
import { type Request, unreadable } from "./types.ts";

const STREAMS = [
  /^\s*(?:(?:event|id): ?.*\r?\n)*data: ?[[{].*\r?\n\r?\n(?:event|id|data):/,
  // The data stream of AI SDK 4.
  /^(?:f:\{"messageId"|[0-9a-k]:["[{].*\r?\n[0-9a-k]:["[{].*["\]}]\r?\n[de]:\{)/,
];
const EVENT_TYPE = /^(assistant|message|reasoning|thinking|tool)|delta|^\w+\.(started|completed)$/;

function isStream(text: string): boolean {
  if (STREAMS.some((stream) => stream.test(text))) return true;
  const lines = /^\s*\{.*\}\r?\n\s*\{/.test(text) ? text.trim().split("\n").map(tryJson) : [];
  return lines.some((line) => isTable(line) && EVENT_TYPE.test(`${line.type ?? line.event ?? line.role}`));
}

const OBJECTS = [
  /^content=['"][^]* additional_kwargs=\{/,
  /^\[?[A-Z]\w*(?:Message|Result|Completion)\(\w+=[^]*\)\]?$|^RunResult:\n- /,
  /^<[\w. <>]*object [\w. <>]*at 0x[\da-f]+>$|^\[object \w+\]$/i,
];
/** A table as Python or `console.log` prints it. An answer may be such code, so it must have a key of an agent's result. */
const TABLE = /^\[?\s*\{\s*(?:'\w+': |\w+: ['[{])[^]*\}\s*\]?$/;
const RESULT_KEY = /[{,]\s*'?(?:answer|output|reply|response|messages|content|question|reasoning|tool_calls)'?: /;
/** A dataclass or a Pydantic model, by `repr` or `str`. Python takes double quotes only for text with an apostrophe. */
const MODEL = /^\[?[A-Z]\w*\(\s*\w+=[^]*\)\]?$|^(?=.*$)\w+=\S.* \w+=/;
const RESULT_FIELD =
  /(?:^|[ (])(?:answer|output|reply|response|messages|content|question|reasoning|tool_calls)=(?:['[]|"[^"']*')/;

function isPrintedObject(text: string): boolean {
  const whole = text.trim();
  if (OBJECTS.some((object) => object.test(whole))) return true;
  return (TABLE.test(whole) && RESULT_KEY.test(whole)) || (MODEL.test(whole) && RESULT_FIELD.test(whole));
}

const REASONING = /^(reasoning(_?content)?|thoughts?|thinking)$/i;
const SOURCE = /^(question|contexts?|(source_?)?documents|retrieved\w*|(chat_?)?history)$/i;
const ANSWER = /^(final_?)?(answer|output|reply|response|result|text|content|generation)$/i;

/** Whether data holds reasoning, or the question or context beside an answer. Alone, a question may be what was asked for. */
export function holdsWorkings(data: Table, request?: Request): boolean {
  const asked = request?.messages.at(-1)?.content;
  const hasAnswer = Object.keys(data).some((key) => ANSWER.test(key));
  const isSource = (key: string) => SOURCE.test(key) || (data[key] === asked && !ANSWER.test(key));
  return Object.keys(data).some((key) => data[key] && (REASONING.test(key) || (hasAnswer && isSource(key))));
}

export function refuseDump(text: string): void {
  if (isStream(text)) throw unreadable("the reply is a stream of events; give the answer's text alone");
  if (isPrintedObject(text))
    throw unreadable(`the reply is a printed object: ${excerpt(text)}; give the answer's text alone, or JSON`);
}

/** Whether text starts as a JSON object, or a list of them, and never closes it. */
export function isCutJson(text: string): boolean {
  if (!/^\s*(?:\[\s*)?\{\s*"/.test(text)) return false;
  let depth = 0;
  for (const [token] of text.matchAll(/"(?:[^"\\]|\\.)*"?|[[\]{}]/g))
    if (token[0] !== '"' && !(depth += "[{".includes(token) ? 1 : -1)) return false;
  return true;
}
