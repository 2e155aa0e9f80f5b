import { defineCommand } from "citty";
import { withArgs } from "../command.ts";
import { positional } from "../flags.ts";
import { print } from "../output.ts";

export default defineCommand({
  meta: {
    name: "completions",
    description: "Print the script that completes commands and flags in a shell",
    examples: [
      'eval "$(validia completions bash)"',
      "validia completions fish > ~/.config/fish/completions/validia.fish",
      "validia completions powershell | Out-String | Invoke-Expression",
    ],
  },
  args: { shell: positional("bash, zsh, fish or powershell", ["bash", "zsh", "fish", "powershell"]) },
  run: withArgs(async ({ shell }) => print((await import("../complete.ts")).SCRIPTS[shell])),
});
