// `javascript` and `python` assertions become functions in a file beside the suite.
import { parse } from "node:path";
import { unlessEmpty } from "../../formats/data.ts";
import { mapStrings, type Table, toJson } from "../../lib/json.ts";
import { at, dataOf, type Found, loadValue, textOf } from "./found.ts";
import { fromOutput, refuse, scopeOf } from "./job.ts";
import { withoutKey } from "./keys.ts";
import { codeIn, existing, isReference } from "./references.ts";
import { render } from "./render.ts";
import { addFunction, LACKING } from "./scripts.ts";

const READS_LACKING = new RegExp(String.raw`\bcontext(?:\??\.|\[["']|\.get\(["'])(${LACKING.join("|")})\b`);

/** Making a function only parses its text. */
function parses(body: string): boolean {
  try {
    return !!new Function("output", "context", body);
  } catch {
    return false;
  }
}

/** One line is an expression, perhaps after declarations; several lines are a body that returns. */
function javascriptFunction(code: string, from: Found): string {
  const line = code.trim().replace(/;+$/, "");
  const cuts = /^(const|let|var)\s/.test(line) ? Array.from(line.matchAll(/;/g), ({ index }) => index + 1) : [0];
  const returning = (cut: number): string => `${line.slice(0, cut)} return ${line.slice(cut).trim()}`.trim();
  const body = (code.includes("\n") ? [code] : cuts.slice(-50).reverse().map(returning)).find(parses);
  if (body === undefined) refuse(from, "not valid JavaScript; write one expression, or several lines with a `return`");
  // The text in a template literal would change if its lines were indented.
  return `(output, context) => {\n${body.includes("`") ? body : body.replace(/^(?=.)/gm, "  ")}\n}`;
}

/** The code of an assertion in its language, and a name for it. In Python that is a function's body. */
function sourceOf(
  written: string,
  python: boolean,
  vars: Table,
  from: Found,
): { code: string; python: boolean; wish: string } {
  if (written.startsWith("package:"))
    refuse(from, "a function from a package is not carried over; call it from a file");
  const file = isReference(written) && codeIn(written);
  if (file) {
    from.job.features.add("vars");
    const name = file.name ?? (file.python ? "get_assert" : "default");
    const found = `exported(${toJson(fromOutput(existing(file.file, from), from))}, ${toJson(name)})`;
    const code = file.python ? `return ${found}(output, context)` : found;
    return { code, python: file.python, wish: file.name ?? parse(file.file).name };
  }
  const given = isReference(written) ? loadValue(written, from) : render(written, scopeOf(vars, from), from);
  const code = String(given).trimEnd();
  const lacking = READS_LACKING.exec(code)?.[1];
  const cure = "the code can read context.vars, context.config and context.test";
  if (lacking) refuse(from, `context.${lacking} is not carried over; ${cure}`);
  if (/\bcontext\b/.test(code)) from.job.features.add("vars");
  const words = code.replace(/\b(output|context|vars|const|let|return|import)\b/g, "").split(/\W+/, 5);
  const body = code.includes("\n") ? code : `return ${code.trim()}`;
  return { code: python ? body : javascriptFunction(code, from), python, wish: words.join(" ") };
}

export function codeCheck(type: string, from: Found, vars: Table, threshold?: number, negate?: boolean): Table {
  const written = textOf(at(from, "value")) ?? refuse(from, "needs its code as `value`");
  const { code, python, wish } = sourceOf(written, type === "python", vars, at(from, "value"));
  const config = mapStrings(dataOf(at(from, "config")) ?? undefined, (text, key) => {
    if (withoutKey(key, text, "check", from) === text) return text;
    refuse(at(from, "config"), `${key} seems to hold a key, which is never copied; have the code read a variable`);
  });
  const parsed = from.job.features.has("parsed output") || undefined;
  const options = toJson(unlessEmpty({ threshold, negate: negate || undefined, config, parse: parsed }));
  const name = textOf(at(from, "metric")) ?? wish;
  if (!python) return { module: addFunction("checks.cjs", name, code, from, options) };
  const reference = addFunction("checks.py", name, code, from, options);
  return { script: [process.platform === "win32" ? "python" : "python3", ...reference.split("::")] };
}
