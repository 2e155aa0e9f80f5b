import { core } from "../../src/lint/core.ts";
import { type Bench, BINARY, folderWith, type Job, NODE_START, timeEach, within } from "./measure.ts";

const texts = (kind: "fires" | "quiet"): string[] =>
  core.rules.flatMap(({ layers }) =>
    layers[0]!.keys.scope?.includes("prompt") === false ? [] : layers[0]!.keys[kind]!,
  );
// A stray fence would hide the text up to the next one, and hidden text costs nothing.
const prose = (text: string): boolean => !/```|~~~|<\/?example/.test(text);
const [fires, quiet] = [texts("fires").filter(prose), texts("quiet").filter(prose)];

/** The rules' own near misses, with a weakness in every twentieth place: harder than ordinary prose. */
function prompt(size: number, seed = 0, gap = "\n"): string {
  let text = "NEVER guess. ";
  for (let at = seed; text.length < size; at++) {
    const from = at % 20 ? quiet : fires;
    text += from[(at * 7919) % from.length]!.replaceAll("\n", gap) + (at % 4 ? " " : gap);
  }
  return text;
}

function suite(cases: number): Record<string, string> {
  const rows = Array.from(
    { length: cases },
    (_, at) => `[[cases]]\nid = "c${at}"\ninput = "Where is order ${at}?"\nexpected = "${"ab"[at % 2]}"\n`,
  );
  return {
    "suite.toml": `prompt = "p.md"\n[grade]\ntype = "label"\nlabels = ["a", "b"]\n${rows.join("")}`,
    "p.md": prompt(5000),
  };
}

function lint(files: Record<string, string>): Job {
  return {
    command: [BINARY, "lint", ".", "-m", "claude-sonnet-5-5"],
    cwd: folderWith(files),
    codes: [0, 1],
    verify(stdout) {
      if (
        stdout.split(":1:1  info   wording/capitals").length <=
        Object.keys(files).filter((name) => name.endsWith(".md")).length
      )
        throw new Error("not every prompt was linted");
    },
  };
}

const bench: Bench = async function* () {
  const [one, node] = await timeEach([lint({ "p.md": prompt(2000) }), NODE_START], 21);
  yield within("lint one prompt", one, "node -e 0", node, 1.25);

  const prompts = Array.from({ length: 1000 }, (_, at) => [`p${at}.md`, prompt(5000, at * 101)]);
  const [many] = await timeEach([lint(Object.fromEntries(prompts))], 3);
  yield { work: "lint 1,000 prompts of 5 KB", ours: many, goal: { text: "under 2 s", met: many.wall < 2 } };

  for (const [shape, gap] of Object.entries({ "in lines": "\n", "with no line break": " " })) {
    const [small, large] = await timeEach(
      [lint({ "p.md": prompt(1e6, 0, gap) }), lint({ "p.md": prompt(1e7, 0, gap) })],
      3,
    );
    yield within(`lint 10 MB ${shape}`, large, "1 MB", small, 12);
  }
  const [small, large] = await timeEach([lint(suite(5000)), lint(suite(50_000))], 3);
  yield within("lint a suite of 50,000 cases", large, "5,000 cases", small, 12);
};

export default bench;
