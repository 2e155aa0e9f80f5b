import { defineCommand } from "../command.ts";
import { explain, guidance, list, test, versions } from "../rules/reading.ts";
import { create, disable, extend, fallback, replace } from "../rules/writing.ts";

const commands = [list, explain, test, versions, guidance, extend, replace, disable, fallback, create];

export default defineCommand({
  meta: { name: "rules", description: "List, explain, test and change the lint rules" },
  examples: [
    "validia rules list -m gpt-5",
    "validia rules explain capitals",
    "validia rules disable context/bullet-wall",
  ],
  args: {},
  subCommands: Object.fromEntries(commands.map((command) => [command.meta.name, async () => ({ default: command })])),
});
