import { defineCommand } from "citty";
import { explain, guidance, list, test, versions } from "../rules/reading.ts";
import { create, disable, extend, fallback, replace } from "../rules/writing.ts";

const commands = { list, explain, test, versions, guidance, extend, replace, disable, fallback, new: create };

export default defineCommand({
  meta: {
    name: "rules",
    description: "List, explain, test and change the lint rules",
    examples: [
      "validia rules list -m gpt-5",
      "validia rules explain capitals",
      "validia rules disable context/bullet-wall",
    ],
  },
  subCommands: Object.fromEntries(Object.entries(commands).map(([name, command]) => [name, async () => command])),
});
