import { stripVTControlCharacters } from "node:util";
import { type CommandDef, renderUsage } from "citty";
import type { Command } from "./command.ts";
import { wantsColour } from "./output.ts";

/** A command's help. `parents` are the words before its own name. */
export async function renderHelp(command: Command, parents: string[]): Promise<string> {
  const subCommands =
    command.subCommands &&
    Object.fromEntries(
      Object.entries(command.subCommands).map(([name, load]) => [name, async () => (await load()).default]),
    );
  const usage = await renderUsage({ ...command, subCommands } as CommandDef, { meta: { name: parents.join(" ") } });
  const text = `${usage.trimEnd()}\n\nEXAMPLES\n\n${command.examples.map((line) => `  ${line}`).join("\n")}`;
  return (wantsColour() ? text : stripVTControlCharacters(text)).replace(/ +$/gm, "");
}
