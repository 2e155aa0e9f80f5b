import { tomlDocument, tomlEntry, tomlPairs } from "../../author/toml-text.ts";
import { asText, equal, isTable, type Table, tryJson } from "../../base/json.ts";
import { claim } from "../../base/slug.ts";
import { variablesIn } from "../../suite/template.ts";
import type { Check } from "../../suite/types.ts";
import { refuse, textOf } from "./found.ts";
import { attempt, hasNull, type Job, scopeOf } from "./job.ts";
import { type Prompt, readMessages, type Template, translateTemplate } from "./prompts.ts";
import { render } from "./render.ts";
import type { Test } from "./tests.ts";

/** A test whose assertions have become checks. */
export interface Checked extends Test {
  id: string;
  checks: Check[];
  target?: string;
}

/** Prompts that can share one set of cases. */
export interface Group {
  name: string;
  /** The prompt files, by name. The first is the suite's own. */
  prompts: Map<string, Template>;
  ask(test: Checked): { input?: unknown; vars?: Table };
}

const affix = (test: Test, key: string): string => (test.options.has(key) ? textOf(test.options.get(key)!)! : "");

/**
 * Prompts with variables share a suite, in which each is sent as the user turn. A conversation is part of each case's
 * input, so it needs a suite of its own; its system message becomes the prompt where only models answer.
 */
export async function groupPrompts(prompts: Prompt[], tests: Test[], onlyModels: boolean, job: Job): Promise<Group[]> {
  const names = new Map(tests.flatMap((test) => Object.keys(test.vars).map((name) => [name, 1])));
  const affixes = ["prefix", "suffix"].map((key) => {
    const name = tests.some((test) => affix(test, key)) ? claim(key, names, "_") : undefined;
    return { key, name, tag: name ? `{{${name}}}` : "" };
  });
  const varsOf = (test: Test): Table => ({
    ...test.vars,
    ...Object.fromEntries(
      affixes.flatMap(({ key, name }) => (name ? [[name, render(affix(test, key), test.vars, test.from)]] : [])),
    ),
  });
  const valuesIn = (templates: Iterable<Template>, test: Test): Table | undefined => {
    const values = Object.assign({}, ...[...templates].map((template) => template.valuesFor(varsOf(test), test.from)));
    return Object.keys(values).length ? values : undefined;
  };

  const shared = new Map<string, Template>();
  const groups: Group[] = [];
  for (const { name, from, text, messages } of prompts) {
    await attempt(job, () => {
      if (text !== undefined) {
        const source = `${affixes[0]!.tag}${text}${affixes[1]!.tag}`;
        const template = translateTemplate(source, from, names, job);
        const bare = prompts.length === 1 && /^\{\{[^{}]+\}\}$/.test(template.text);
        if (!bare && variablesIn(template.text).length) shared.set(`${name}.md`, template);
        else
          groups.push({
            name,
            prompts: new Map(),
            ask(test) {
              // A variable may hold a whole conversation as JSON.
              const input = render(source, scopeOf(job, varsOf(test)), test.from);
              return { input: (onlyModels && readMessages(tryJson(input), test.from)) || input };
            },
          });
        return;
      }
      if (affixes.some(({ tag }) => tag))
        refuse(from, "a prefix or suffix around a list of messages is not carried over");
      const split = onlyModels && messages![0]!.role === "system" && messages!.length > 1;
      const system = new Map(split ? [[`${name}.md`, translateTemplate(messages![0]!.content, from, names, job)]] : []);
      const ask: Group["ask"] = (test) => {
        const turns = messages!
          .slice(split ? 1 : 0)
          .map(({ role, content }) => ({ role, content: render(content, scopeOf(job, test.vars), test.from) }));
        return {
          input: onlyModels && turns.length === 1 && turns[0]!.role === "user" ? turns[0]!.content : turns,
          vars: valuesIn(system.values(), test),
        };
      };
      groups.push({ name, prompts: system, ask });
    });
  }
  if (shared.size)
    groups.unshift({ name: "suite", prompts: shared, ask: (test) => ({ vars: valuesIn(shared.values(), test) }) });
  return groups;
}

/** A null is left out of a table. A list that holds one has to become JSON text. */
function storable(value: unknown): unknown {
  if (!hasNull(value)) return value;
  return isTable(value)
    ? Object.fromEntries(Object.entries(value).map(([key, item]) => [key, item === null ? undefined : storable(item)]))
    : asText(value);
}

/** What a test puts in HTTP bodies: text, numbers too, unless it is a JSON object or list. */
function bodyValues(test: Test, job: Job): Table | undefined {
  const pairs = [...job.body_variables].map((name) => {
    const text = render(`{{${name}}}`, test.vars, test.from);
    return [name.replaceAll(".", "_"), (/^\s*[[{]/.test(text) && tryJson(text)) || text];
  });
  return pairs.length ? Object.fromEntries(pairs) : undefined;
}

/** The cases of one group. A test that cannot be asked is noted and left out. */
export async function casesFor(group: Group, tests: Checked[], job: Job): Promise<Table[]> {
  const cases: Table[] = [];
  for (const test of tests) {
    await attempt(job, () => {
      const { input, vars } = group.ask(test);
      const sent = typeof input === "string" ? input : input ? "messages" : Object.values(vars!).map(asText).join("");
      if (!sent.trim()) refuse(test.from, "its input is blank, and a case needs one");
      const more = {
        vars: job.features.has("vars") ? test.vars : undefined,
        body: bodyValues(test, job),
        output: test.output,
      };
      const metadata = Object.entries({ ...test.metadata, ...more }).filter(([, value]) => value !== undefined);
      const { id, target, threshold, checks } = test;
      cases.push({
        id,
        input,
        vars,
        target,
        threshold,
        metadata: metadata.length ? storable(Object.fromEntries(metadata)) : undefined,
        checks,
      });
    });
  }
  return cases;
}

/** suite.toml. The checks that every case starts with, as `defaultTest`'s, are written once. */
export function suiteText(head: Table, cases: Table[]): string {
  const lists = cases.map((item) => item.checks as Check[]);
  let common = 0;
  while (lists.length > 1 && common < lists[0]!.length && lists.every((list) => equal(list[common], lists[0]![common])))
    common++;
  const own = cases.map((item, at) => ({
    ...item,
    checks: lists[at]!.length > common ? lists[at]!.slice(common) : undefined,
  }));
  // promptfoo fails a run on any failed test, so a build that it gated stays gated.
  const shared = tomlDocument({ bars: { fail_under: 100 }, checks: common ? lists[0]!.slice(0, common) : undefined });
  return [tomlPairs(head), shared, ...own.map((item, at) => tomlEntry("cases", item, ["cases", at]))].join("\n");
}
