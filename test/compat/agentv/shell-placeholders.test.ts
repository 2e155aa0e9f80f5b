import { expect, test } from "bun:test";
import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { PREFIX, scriptOf } from "../../../src/compat/agentv/shell-placeholders.ts";
import { project } from "../../support/cli.ts";

const allows = (line) => !scriptOf(line).unproven.has("PROMPT");

test.each([
  "./agent {PROMPT} {OUTPUT_FILE}",
  'bin/agent run "Question: {PROMPT}"',
  "bash agent.sh {PROMPT} {OUTPUT_FILE}",
  "bun run ./agent.ts --prompt {PROMPT} --output {OUTPUT_FILE}",
  "uv run ../agent.py --prompt {PROMPT} {FILES} --output {OUTPUT_FILE}",
  "cd app && . .venv/bin/activate && MODE=test timeout 60 python3 -u -m agent --ask={PROMPT} > {OUTPUT_FILE} 2>&1",
  'python3 -c "import sys; print(sys.argv[1])" {PROMPT}',
  '.venv/bin/python "$HOME/agent.py" {PROMPT}',
  "node -e 'console.log(process.argv[1])' -- {PROMPT}",
  "npx -y tsx agent.ts {PROMPT} | jq -r .text > {OUTPUT_FILE}",
  "deno run -A agent.ts {PROMPT}",
  "claude -p {PROMPT} && git diff > {OUTPUT_FILE}",
  "my-agent --output {OUTPUT_FILE} --prompt {PROMPT}",
  "my-agent --prompt={PROMPT}",
  "jq -n --arg q {PROMPT} '{q: $q}' | curl -s -d @- localhost:8000 > {OUTPUT_FILE}",
  "echo {PROMPT} | python agent.py",
  "echo {PROMPT} > in.txt; python agent.py in.txt",
  "python agent.py <<END\n{PROMPT}\nEND",
  "if test -f ready; then ./agent {PROMPT}; else exit 1; fi",
  `sh -c './agent "$1"' _ {PROMPT}`,
])("case text is a plain argument in %j", (line) => {
  expect(allows(line)).toBe(true);
});

test.each([
  "{PROMPT}",
  "python3 - <<END\nprint('{PROMPT}')\nEND",
  `python3 -uc "print('{PROMPT}')"`,
  "python3 -m timeit {PROMPT}",
  "python3 {PROMPT}.py",
  ".venv/bin/python -c {PROMPT}",
  "node -e 'console.log(1)' {PROMPT}",
  "node --require ./setup.js {PROMPT}",
  "deno eval {PROMPT}",
  'script -qec "echo {PROMPT}" /dev/null',
  '/usr/bin/flock lock -c "echo {PROMPT}"',
  'S=sh; $S -c "echo {PROMPT}"',
  "ssh host ./agent --prompt {PROMPT}",
  "watch ./agent {PROMPT}",
  "awk 'BEGIN { print \"{PROMPT}\" }'",
  "sed 's/x/{PROMPT}/' template",
  "env -S {PROMPT}",
  "make ask Q={PROMPT}",
  "printf {PROMPT}",
  "./with-env.sh sh -c {PROMPT}",
  './with-env.sh flock lock -c "echo {PROMPT}"',
  "node_modules/.bin/zx --eval {PROMPT}",
  "Q={PROMPT}; eval $Q",
  "BASH_ENV={PROMPT} bash agent.sh",
  "echo x > {PROMPT}",
  "echo $(( {PROMPT} ))",
  "echo `{PROMPT}`",
  "$(echo {PROMPT})",
  'eval "$(echo {PROMPT})"',
  "echo {PROMPT} |\n cat | xargs sh -c",
  "echo {PROMPT} | sh -c sh",
  "echo {PROMPT} | ./with-env.sh sh",
  "{ echo {PROMPT}; } | bash /dev/stdin",
  "echo {PROMPT} > a.py; python a.py",
  "echo {PROMPT} | tee a.txt; cp a.txt b.sh; ./b.sh",
  "cat > a.js <<END\n{PROMPT}\nEND\nnode a.js",
  "sh -c 'echo {PROMPT}' | sh",
  "sh -c 'echo {PROMPT} > a.sh'; sh a.sh",
  `sh -c 'eval "$1"' _ {PROMPT}`,
  'sh -c "$RUN {PROMPT}"',
  'echo() { eval "$1"; }; echo {PROMPT}',
  "echo {PROMPT} > >(sh)",
  "sh <<< {PROMPT}",
])("case text might be run in %j", (line) => {
  expect(allows(line)).toBe(false);
});

test.skipIf(process.platform === "win32")("no line that is allowed runs its case's text", () => {
  const quoted = (line) => `'${line.replaceAll("'", "'\\''")}'`;
  const steps = fc.constantFrom(
    (line) => line,
    (line) => `sh -c ${quoted(line)}`,
    (line) => `sh -c "${line}"`,
    (line) => `eval ${line}`,
    (line) => `env A=1 ${line}`,
    (line) => `echo "$(${line})"`,
    (line) => `$(${line})`,
    (line) => `${line} | cat`,
    (line) => `${line} | sh`,
    (line) => `${line} > a.sh; sh a.sh`,
    (line) => `true && ${line} # it's done`,
    (line) => `cat <<END\n$(${line})\nEND\n`,
  );
  const starts = fc.constantFrom("echo {PROMPT}", 'printf %s "{PROMPT}"', "echo '{PROMPT}'", "sh echo.sh {PROMPT}");
  const cwd = project({ "echo.sh": 'echo "$1"' });
  const env = { PATH: process.env.PATH, [PREFIX]: "", [`${PREFIX}PROMPT`]: "touch ran $(touch ran)" };
  const lines = fc.sample(fc.tuple(starts, fc.array(steps, { maxLength: 3 })), { seed: 1, numRuns: 600 });
  const allowed = new Set(lines.map(([start, more]) => more.reduce((line, step) => step(line), start)).filter(allows));
  expect(allowed.size).toBeGreaterThan(50);
  for (const line of allowed) {
    spawnSync("sh", ["-c", scriptOf(line).text], { cwd, env });
    expect([line, existsSync(join(cwd, "ran"))]).toEqual([line, false]);
  }
});
