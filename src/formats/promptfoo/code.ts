// `javascript` and `python` assertions become functions in a file beside the suite.
import { basename, extname } from "node:path";
import { type Table, toJson } from "../../base/json.ts";
import { at, codeIn, dataOf, existing, type Found, isReference, loadValue, refuse, textOf } from "./found.ts";
import { fromOutput, type Job, scopeOf } from "./job.ts";
import { mapTexts, withoutKey } from "./keys.ts";
import { render } from "./render.ts";
import { addFunction } from "./scripts.ts";
import type { Test } from "./tests.ts";

/** Making a function only parses its text. */
function parses(body: string): boolean {
  try {
    return !!new Function("output", "context", body);
  } catch {
    return false;
  }
}

/** One line is an expression, perhaps after declarations; several lines are a body that returns. */
function javascriptBody(code: string, from: Found): string {
  const line = code.trim().replace(/;+$/, "");
  const cuts = /^(const|let|var)\s/.test(line)
    ? Array.from(line.matchAll(/;/g), ({ index }) => index + 1).reverse()
    : [0];
  const bodies = code.includes("\n")
    ? [code]
    : cuts.slice(0, 50).map((cut) => `${line.slice(0, cut)} return ${line.slice(cut).trim()}`.trim());
  return (
    bodies.find(parses) ?? refuse(from, "not valid JavaScript; write one expression, or several lines with a `return`")
  );
}

/** The text in a JavaScript template literal would change if its lines were indented. */
const indented = (code: string, gap: string): string =>
  code.includes("`") && gap === "  " ? code : code.replace(/^(?=.)/gm, gap);

export function codeCheck(
  type: "javascript" | "python",
  from: Found,
  given: { threshold?: number; negate: boolean },
  test: Test,
  job: Job,
): Table {
  const value = at(from, "value");
  const written = textOf(value) ?? refuse(from, "needs its code as `value`");
  const file = isReference(written) ? codeIn(written) : undefined;
  if (written.startsWith("package:"))
    refuse(value, "a function from a package is not carried over; call it from a file");
  const code = file
    ? ""
    : (isReference(written)
        ? String(loadValue(value, written, job.dir))
        : render(written, scopeOf(job, test.vars), value)
      ).trimEnd();
  const lacking =
    /\bcontext(?:\??\.|\[["']|\.get\(["'])(prompt|provider|providerResponse|logProbs|trace|metadata)\b/.exec(code);
  if (lacking)
    refuse(
      value,
      `context.${lacking[1]} is not carried over; the code can read context.vars, context.config and context.test`,
    );
  if (file || /\bcontext\b/.test(code)) job.features.add("vars");

  const config = mapTexts(dataOf(at(from, "config")) ?? undefined, (text, key) =>
    withoutKey(key, text, "check", from, job) === text
      ? text
      : refuse(at(from, "config"), `${key} seems to hold a key, which is never copied; have the code read a variable`),
  );
  const options = toJson({
    threshold: given.threshold,
    negate: given.negate || undefined,
    config,
    parse: job.features.has("parsed output") || undefined,
  });
  const path = file && toJson(fromOutput(job, existing(value, file.file, job.dir)));
  const wish =
    textOf(at(from, "metric")) ??
    (file
      ? (file.name ?? basename(file.file, extname(file.file)))
      : code
          .replace(/\b(output|context|vars|const|let|return|import)\b/g, "")
          .split(/\W+/, 5)
          .join(" "));

  if (file ? !file.python : type === "javascript") {
    const run = file
      ? `exported(${path}, ${toJson(file.name ?? "default")})`
      : `(output, context) => {\n${indented(javascriptBody(code, value), "  ")}\n}`;
    return {
      module: addFunction(
        job,
        "checks.cjs",
        wish,
        (name) => `exports.${name} = assertion(${run}${options === "{}" ? "" : `, ${options}`});`,
      ),
    };
  }
  const body = file
    ? `return exported(${path}, ${toJson(file.name ?? "get_assert")})(output, context)`
    : code.includes("\n")
      ? code
      : `return ${code.trim()}`;
  const reference = addFunction(
    job,
    "checks.py",
    wish,
    (name) =>
      `@assertion(${options === "{}" ? "" : toJson(options)})\ndef ${name}(output, context):\n${indented(body, "    ")}`,
  );
  return { script: [process.platform === "win32" ? "python" : "python3", ...reference.split("::")] };
}
