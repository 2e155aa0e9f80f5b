import { SpecError } from "../../base/problems.ts";
import { suggest } from "../../base/suggest.ts";
import { quote } from "../../base/text.ts";
import { defineCommand } from "../command.ts";
import { print } from "../output.ts";

const options = ["bash", "zsh", "fish", "powershell"] as const;

export default defineCommand({
  meta: { name: "completions", description: "Print the script that completes commands and flags in a shell" },
  examples: [
    'eval "$(validia completions bash)"',
    "validia completions fish > ~/.config/fish/completions/validia.fish",
    "validia completions powershell | Out-String | Invoke-Expression",
  ],
  args: { shell: { type: "positional", options, description: "bash, zsh, fish or powershell" } },
  async run({ shell }) {
    if (!options.includes(shell)) throw new SpecError(`unknown shell ${quote(shell)}; ${suggest(shell, options)}`);
    print((await import("../complete.ts")).SCRIPTS[shell]);
  },
});
