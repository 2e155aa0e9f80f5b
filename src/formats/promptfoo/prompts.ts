import { basename, extname } from "node:path";
import { kindAt, readText } from "../../base/files.ts";
import { isTable, type Table, tryJson } from "../../base/json.ts";
import { claim, type Names, slug } from "../../base/slug.ts";
import { parseYaml } from "../../base/yaml.ts";
import { variablesIn } from "../../suite/template.ts";
import {
  at,
  codeIn,
  entriesOf,
  existing,
  filesAt,
  type Found,
  isReference,
  itemsOf,
  loadValue,
  placeOf,
  readData,
  refuse,
  strangers,
  textOf,
  withoutScheme,
} from "./found.ts";
import { attempt, hasNull, type Job, scopeOf } from "./job.ts";
import { nameOf, type Node, parseTemplate, renderNodes } from "./render.ts";

export interface Prompt {
  name: string;
  from: Found;
  /** One of these: the user turn, or a conversation. */
  text?: string;
  messages?: { role: string; content: string }[];
}

const EXTENSIONS = /\.(j2|jsonl?|md|txt|ya?ml)$/;

/** A list of messages, if that is what the value is. With a job, a `file://` content is loaded. */
export function readMessages(list: unknown, from: Found, job?: Job): Prompt["messages"] {
  if (!Array.isArray(list) || !list.length) return undefined;
  if (!list.every((item) => isTable(item) && "role" in item)) return undefined;
  return list.map(({ role, content, ...rest }) => {
    if (typeof content !== "string" || Object.keys(rest).length || !/^(system|developer|user|assistant)$/.test(role)) {
      refuse(from, "only system, user and assistant messages of plain text are carried over");
    }
    return {
      role: role === "developer" ? "system" : role,
      content: job && isReference(content) ? String(loadValue(from, content, job.dir)) : content,
    };
  });
}

function fromText(text: string, from: Found, job: Job): Pick<Prompt, "text" | "messages"> {
  const chat = /^\s*(- role:|\[\s*(\{%[^%]*%\}\s*)?\{\s*"(role|content)")/.test(text);
  if (!chat) return { text };
  const list =
    text.trimStart().startsWith("-") && !/\{%|: *\{\{/.test(text) ? parseYaml(text, placeOf(from)).data : tryJson(text);
  return {
    messages:
      readMessages(list, from, job) ??
      refuse(
        from,
        "a template that builds the list of messages is not carried over; write the messages out, with variables inside their text",
      ),
  };
}

function fromFile(path: string, from: Found, job: Job): Pick<Prompt, "text" | "messages">[] {
  if (!EXTENSIONS.test(path)) refuse(from, `a ${extname(path)} prompt is not carried over; put its text in a .md file`);
  const text = readText(existing(from, path, job.dir)).replaceAll("\r\n", "\n");
  if (/\.ya?ml$/.test(path) && !text.includes("{%")) {
    return [
      {
        messages:
          readMessages(readData(path).value, from, job) ?? refuse(from, "expected a list of messages in this file"),
      },
    ];
  }
  const parts = path.endsWith(".txt")
    ? text.split(/^[ \t]*---[ \t]*$/m)
    : path.endsWith(".jsonl")
      ? text.split("\n")
      : undefined;
  const texts = parts?.map((part) => part.trim()).filter(Boolean) ?? [text];
  if (texts.length > 1)
    job.notes.add(`${placeOf(from)}: ${basename(path)} held ${texts.length} prompts; here each is a file of its own`);
  return texts.map((one) => fromText(one, from, job));
}

export async function readPrompts(config: Found, job: Job): Promise<Prompt[]> {
  const given = at(config, "prompts");
  const entries: [string | undefined, string | undefined, Found][] = isTable(given.value)
    ? entriesOf(given).map(([path, label]) => [path, textOf(label), label])
    : itemsOf(given).map((item) => {
        if (!isTable(item.value)) return [textOf(item), undefined, item];
        for (const stranger of strangers(item, ["id", "raw", "label"], ["config", "function"]))
          job.unsupported.add(stranger);
        return [textOf(at(item, "raw")) ?? textOf(at(item, "id")), textOf(at(item, "label")), item];
      });
  // promptfoo's own default.
  if (given.value === undefined) entries.push(["{{prompt}}", undefined, config]);

  const prompts: Prompt[] = [];
  // A prompt may give its name to a suite file.
  const names: Names = new Map([
    ["suite", 1],
    ["validia", 1],
  ]);
  for (const [raw = "", label, from] of entries) {
    await attempt(job, () => {
      const oneWord = !/\s|\{\{/.test(raw) || isReference(raw);
      if (raw.startsWith("exec:") || (oneWord && codeIn(raw)))
        refuse(from, "this prompt is made by running code, and an import runs nothing; save its text in a .md file");
      if (/^(portkey|langfuse|helicone):\/\//.test(raw))
        refuse(from, "this prompt is kept by a service; save its text in a .md file");
      const paths =
        oneWord || (raw.length < 260 && kindAt(`${job.dir}/${raw}`) === "file") ? filesAt(raw, job.dir) : [];
      if (!paths.length && oneWord && (isReference(raw) || EXTENSIONS.test(raw)))
        existing(from, withoutScheme(raw), job.dir);
      for (const path of paths.length ? paths : [undefined]) {
        for (const body of path ? fromFile(path, from, job) : [fromText(raw, from, job)]) {
          const name = claim(slug(label ?? (path ? basename(path, extname(path)) : ""), "prompt"), names);
          prompts.push({ name, from, ...body });
        }
      }
    });
  }
  return prompts;
}

/** A Nunjucks template as one of ours, and the values that a test gives its variables. */
export interface Template {
  text: string;
  valuesFor(vars: Table, test: Found): Table;
}

/** Plain variables stay as they are. Each other piece is worked out for every test, and gets a variable of its own. */
export function translateTemplate(source: string, from: Found, names: Names, job: Job): Template {
  const nodes = parseTemplate(source, from);
  const sets = nodes.some((node) => node.typename === "Set");
  const pieces = nodes.map((node): { node: Node; text?: string; name?: string; plain?: boolean } => {
    const only = node.typename === "Output" ? node.children[0] : undefined;
    if (node.typename === "Set") return { node, text: "" };
    if (only?.typename === "TemplateData" && !variablesIn(only.value).length) return { node, text: only.value };
    if (only?.typename === "Symbol" && !sets) return { node, name: only.value, plain: true };
    const name = claim(slug(`${nameOf(node) ?? "raw"} text`, "", "_"), names, "_");
    job.notes.add(
      `${placeOf(from)}: what the template computes is now the variable {{${name}}}, written out in each case`,
    );
    return { node, name };
  });
  return {
    text: pieces.map(({ text, name }) => text ?? `{{${name}}}`).join(""),
    valuesFor(vars, test) {
      const scope = scopeOf(job, vars);
      const values = pieces.flatMap(({ node, name, plain }) => {
        const text = renderNodes([node], scope, test);
        return name ? [[name, plain && !hasNull(vars[name]) ? vars[name] : text]] : [];
      });
      return Object.fromEntries(values);
    },
  };
}
