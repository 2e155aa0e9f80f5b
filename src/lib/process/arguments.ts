// Where a command may be given a case's text. Any program may run an argument as code (`flock -c`, `ssh`, `awk`), so
// this is a list of the forms that are known not to, and whatever is not on it is refused.

/** A pattern over a command's words, each of which is followed by one space. */
const form = (parts: TemplateStringsArray, ...values: string[]): string => `(?:${String.raw(parts, ...values)})`;

const FOLDER = form`(\S*[/\\])?`;
const SCRIPT = form`(?!-|/dev/|/proc/)\S*\.(py|[cm]?[jt]sx?|sh|bash|rb|pl|php|lua|R) `;
const PYTHON = form`${FOLDER}python[\d.]*(\.exe)? (-[uBIOEsS]+ )*`;
const SHELL = form`${FOLDER}(ba|da|z|k|a)?sh (-[eux]*o \w+ |-[euxl]+ |--no(rc|profile) |--login )*`;
const RUNTIME = form`${FOLDER}(node|bun|deno|tsx|ts-node|ruby|perl|php|lua|Rscript)(\.exe)? `;
const RUNTIME_OPTION = form`-A |--(no|allow|enable)-\S+ |--experimental-\w+-types |--(?!eval|print)[\w-]+=\S+ |--(import|require) \S+ `;
const SHELL_WITH_LINE = form`${SHELL}-[euxl]*c (-- )?`;

/** Programs that start the rest of their words as a command, word for word. */
const LAUNCHERS = form`(${[
  form`(exec|command|time|nice|nohup) `,
  form`${FOLDER}env (-i )?(\w+=\S* )*`,
  form`timeout \d\S* `,
  form`(uv|poetry|pipenv|pdm) run (-q |--(quiet|frozen|locked|script|no-sync|no-project) |--(with|project|directory|python|env-file)[ =]\S+ )*`,
  form`(npx|bunx|pnpm exec) (-y |--yes )?`,
].join("|")})*`;

/** Programs that print or move text and files. */
const UTILITY = form`${FOLDER}(echo |printf (-- )?[^-\s]\S* |(cat|cp|mv|rm|tee|mkdir|touch|head|tail|tr|cut|wc|base64|cd|sleep|true|exit) )`;

/** After one of these, every word is data. */
const TAKES_DATA = [
  UTILITY,
  // The project's own script or program, but not a tool that was installed into it.
  SCRIPT,
  form`(?![-/~$]|\S*(\.bin|env/bin|usr)/)(?!${PYTHON}|${SHELL}|${RUNTIME})[\w./-]*/[\w.-]+ `,
  // An interpreter that has been given its program already. Python's own tools, such as timeit, run their arguments.
  form`${PYTHON}(${SCRIPT}|-[uBI]*c \S+ |-m (?!timeit|pdb|c?[pP]rofile|trace|runpy|pip|IPython)[\w.]+ )`,
  form`${SHELL}${SCRIPT}|${SHELL_WITH_LINE}[^-\s]\S* `,
  // After `node -e CODE`, a text that starts with a dash would still be read as an option.
  form`${RUNTIME}(run )?${RUNTIME_OPTION}*(${SCRIPT}|-e \S+ (--|[^-\s]\S*) )`,
  form`go run [^-\s]\S* |java -jar \S+ |(cargo|dotnet|npm) (run|start) ([\w:.-]+ )*?-- `,
  // Programs whose argument is a prompt.
  form`(claude|codex exec|gemini|copilot|opencode run|aider|llm|ollama run) `,
].join("|");

/** After one of these, the next word is data. */
const TAKES_ONE = [
  form`jq (\S+ )*--arg \w+ `,
  form`curl (\S+ )*--(data-raw|form-string) `,
  // Any program's own `--prompt`. It is not its own after a bare word, which may name another command.
  form`(?!eval )[\w./-]+ (--\S+ (\{\S+\} )?)*--(prompt|input|message|question|task|text) `,
].join("|");

/** Programs whose arguments are code, but whose input is data. */
const FILTER = form`(jq|grep|sort|uniq|sed|awk|curl) (?!(\S+ )*(-f|-K|--config) )`;

/** A script may itself be a launcher, as in `./with-env.sh sh -c TEXT`. */
const STARTS_INTERPRETER = form`.* (${SHELL}|${PYTHON}|${RUNTIME})(-\S+ )*(-\w*[cepr]|--eval|--print|eval) (-- )?$`;

const startsWith = (pattern: string, words: string[]): RegExpExecArray | null =>
  new RegExp(`^${LAUNCHERS}(?:${pattern})`).exec(words.map((word) => `${word.replace(/\s/g, "_") || "_"} `).join(""));

/** Whether the word at a place reaches its program as data. A placeholder in it is written `{NAME}` or `{{name}}`. */
export function isPlainArgument(words: string[], at: number): boolean {
  const before = words.slice(0, at);
  const word = words[at] ?? "";
  // Text with more around it, after `-c`, is a line of code whichever program is given it.
  if (/^(-[a-z]*[ce]|--(eval|command))$/.test(before.at(-1) ?? "") && !/^\{+[^{}]+\}+$/.test(word))
    return !!startsWith(UTILITY, before);
  if (startsWith(STARTS_INTERPRETER, before)) return false;
  const option = /^(--[\w-]+)=/.exec(word)?.[1];
  return !!(startsWith(TAKES_DATA, before) ?? startsWith(`(${TAKES_ONE})$`, option ? [...before, option] : before));
}

/** The words that say what a command runs, such as `python agent.py`, if it reads its input and files as data. */
export function dataReader(words: string[]): string[] | undefined {
  // An interpreter with no program runs its input, and a shell's line may start one.
  if (startsWith(form`.* (${SHELL}|${PYTHON}|${RUNTIME})(-\S* )*$|${SHELL_WITH_LINE}`, words)) return undefined;
  return startsWith(`${TAKES_DATA}|${FILTER}`, words)?.[0].trim().split(" ");
}

/** Whether a command may print or copy what it is given, so that another can read it. */
export const passesTextOn = (words: string[]): boolean => !!startsWith(`${UTILITY}|jq |${SHELL_WITH_LINE}`, words);

/** The place of the line in `sh -c LINE`, or undefined for any other command. */
export function shellLineAt(words: string[]): number | undefined {
  return startsWith(SHELL_WITH_LINE, words)?.[0].trim().split(" ").length;
}

/** Whether text is harmless even inside code: an id or a path with no space, quote or other mark of any language. */
export const isPlainWord = (text: string): boolean => /^(?!-)[\p{L}\p{N}_.:/@+=,-]*$/u.test(text);
