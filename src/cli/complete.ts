import type { Arg, Command } from "./command.ts";

// @bomb.sh/tab does not fit: it turns off the completion of file names, and its bash script needs bash-completion.
// Each script runs `validia __complete EARLIER... :CURRENT` and gets lines of `word TAB description`, so none goes
// stale. With no lines it offers files. The colon is there because PowerShell drops an empty argument.
export const SCRIPTS = {
  bash: `_validia() {
  local word
  COMPREPLY=()
  while IFS=$'\\t' read -r word _; do COMPREPLY+=("$word"); done < <(
    validia __complete "\${COMP_WORDS[@]:1:COMP_CWORD-1}" ":\${COMP_WORDS[COMP_CWORD]}"
  )
}
complete -o default -F _validia validia`,
  zsh: `#compdef validia
_validia() {
  local -a found
  found=(\${(f)"$(validia __complete "\${(@)words[2,CURRENT-1]}" ":$PREFIX")"})
  found=("\${(@)found/$'\\t'/:}")
  if (( $#found )); then _describe validia found; else compset -P '--*='; _files; fi
}
if [[ $funcstack[1] == _validia ]]; then _validia; else compdef _validia validia; fi`,
  fish: `function __validia
  set -l words (commandline -opc)
  set -l current (commandline -ct)
  set -e words[1]
  validia __complete $words ":$current" | string match -e ''; or __fish_complete_path "$current"
end
complete -c validia -f -a '(__validia)'`,
  powershell: `Register-ArgumentCompleter -Native -CommandName validia -ScriptBlock {
  param($current, $line, $cursor)
  $words = @($line.CommandElements | Select-Object -Skip 1 | Where-Object { $_.Extent.EndOffset -lt $cursor } | ForEach-Object { "$_" })
  validia __complete @words ":$current" | ForEach-Object {
    $word, $about = $_ -split "\`t"
    [System.Management.Automation.CompletionResult]::new($word, $word, 'ParameterValue', "$word  $about")
  }
}`,
};

type Candidate = [word: string, description: string];

const valuesOf = (arg: Arg | undefined, prefix = ""): Candidate[] =>
  (arg?.options ?? []).map((option) => [prefix + option, ""]);

async function candidates(command: Command, earlier: string[], current: string): Promise<Candidate[]> {
  const { subCommands } = command;
  const at = earlier.findIndex((word) => Object.hasOwn(subCommands ?? {}, word));
  if (at >= 0) return candidates(await subCommands![earlier[at]!]!(), earlier.slice(at + 1), current);
  if (subCommands && !current.startsWith("-")) {
    const loaded = await Promise.all(Object.values(subCommands).map((load) => load()));
    return loaded.map(({ meta }) => [meta.name, meta.description]);
  }

  const flags = Object.entries(command.args ?? {}).filter(([, arg]) => arg.type !== "positional");
  const taking = (word?: string): Arg | undefined =>
    flags.find(([name, { type, alias }]) => type !== "boolean" && [`--${name}`, `-${alias}`].includes(word!))?.[1];
  const [, joined] = /^(-[^=]+)=/.exec(current) ?? [];
  if (joined) return valuesOf(taking(joined), `${joined}=`);
  if (taking(earlier.at(-1))) return valuesOf(taking(earlier.at(-1)));
  if (current.startsWith("-"))
    return [...flags.map(([name, arg]): Candidate => [`--${name}`, arg.description]), ["--help", "Show help"]];
  return valuesOf(Object.values(command.args ?? {}).find((arg) => arg.type === "positional"));
}

/** What may come next on a command line, as the scripts above ask for it. */
export async function complete(root: Command, words: string[]): Promise<string> {
  // Bash makes three words of `--flag=value`.
  const earlier = words.slice(0, -1).filter((word) => word !== "=");
  let current = words.at(-1)?.slice(1) ?? "";
  if (current === "=") current = "";
  const found = (await candidates(root, earlier, current)).filter(([word]) => word.startsWith(current));
  return found.map((candidate) => `${candidate.join("\t")}\n`).join("");
}
