import { stripVTControlCharacters } from "node:util";
import { type CommandDef, renderUsage } from "citty";
import type { Command } from "./command.ts";
import { wantsColour, widthOf } from "./output.ts";

/** Descriptions that would get fewer columns than this go under their names. */
const NARROWEST_COLUMN = 36;

const lengthOf = (text: string): number => stripVTControlCharacters(text).length;

/** Breaks at spaces and after bars. The first line starts with `lead`, and the others with `indent` spaces. */
function wrap(lead: string, text: string, indent: number, width: number): string {
  const lines = [lead];
  for (const [at, word] of text.split(/(?<=[ |])/).entries()) {
    if (at && lengthOf(lines.at(-1) + word.trimEnd()) > width) lines.push(" ".repeat(indent));
    lines[lines.length - 1] += word;
  }
  return lines.join("\n");
}

/** citty pads each row to its table's width, as a name, four spaces and a description. */
function fit(line: string, width: number): string {
  const [, lead, description] = /^(\s*\S.*? {4})(.*?) *$/.exec(line) ?? [];
  if (!lead) return wrap("", line, 2, width);
  if (width - lengthOf(lead) >= NARROWEST_COLUMN) return wrap(lead, description!, lengthOf(lead), width);
  return `${wrap("  ", lead.trim(), 4, width)}\n${wrap("      ", description!, 6, width)}`;
}

/** A command's help, fitted to where it goes. `parents` are the words before its own name. */
export async function renderHelp(command: Command, parents: string[], descriptor: 1 | 2): Promise<string> {
  const below = Object.entries(command.subCommands ?? {}).map(([name, load]) => [
    name,
    async () => (await load()).default,
  ]);
  const subCommands = command.subCommands && Object.fromEntries(below);
  const usage = await renderUsage({ ...command, subCommands } as CommandDef, { meta: { name: parents.join(" ") } });
  const width = widthOf(descriptor);
  const lines = (wantsColour(descriptor) ? usage : stripVTControlCharacters(usage)).trimEnd().split("\n");
  // Examples stay whole, so that they can be pasted.
  const examples = command.examples.map((line) => `  ${line}`);
  return [...lines.map((line) => fit(line, width)), "", "EXAMPLES", "", ...examples].join("\n").replace(/ +$/gm, "");
}
