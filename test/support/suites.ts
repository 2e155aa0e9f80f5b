import { project, validia } from "./cli.ts";

export const SUITE = "evals/triage/suite.toml";
export const PROMPT = "Answer urgent or normal.\n";

/** Case `c<i>` has the input `ticket <i>`. Even ones are urgent and odd ones normal, and each is tagged so. */
export const truth = (index) => (index % 2 ? "normal" : "urgent");
export const indexOf = (call) => Number(/ticket (\d+)/.exec(call.text)[1]);
export const rightAnswer = (call) => truth(indexOf(call));

export function labelSuite(cases, extra = "") {
  const entries = Array.from(
    { length: cases },
    (_, at) => `[[cases]]\nid = "c${at}"\ninput = "ticket ${at}"\ntags = ["${truth(at)}"]\nexpected = "${truth(at)}"\n`,
  );
  return `prompt = "prompt.md"\n${extra}\n[grade]\ntype = "label"\nlabels = ["urgent", "normal"]\n\n${entries.join("\n")}`;
}

/** A project whose one suite is answered by the fake. `run` runs that suite, and `cli` any command. */
export function projectOn(fake, suite = labelSuite(8), { provider = "anthropic", settings = "", files = {} } = {}) {
  const dir = project({
    "validia.toml": fake.toml(provider) + settings,
    [SUITE]: suite,
    "evals/triage/prompt.md": PROMPT,
    ...files,
  });
  const cli = (...args) => validia(args, { cwd: dir, env: fake.env });
  return { dir, cli, run: (...flags) => cli("run", SUITE, ...flags) };
}

export const refusal = (status, message = "no", headers = {}) =>
  Response.json({ error: { message } }, { status, headers });
