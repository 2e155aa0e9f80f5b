// A project with one label case, for tests of what surrounds a run.
import { afterAll, expect } from "bun:test";
import { SpecError } from "../../src/index.ts";
import { project, validia } from "./cli.ts";

export const suite = (grade, expected) =>
  `prompt = "p.md"\n[grade]\n${grade}\n[[cases]]\nid = "a"\ninput = "x"\nexpected = ${expected}\n`;
export const LABELS = suite('type = "label"\nlabels = ["urgent", "normal"]', '"urgent"');
export const PATH = "evals/s/suite.toml";
export const withSuite = (files = {}) => project({ [PATH]: LABELS, "evals/s/p.md": "Sort.", ...files });

/** A model that gets that case wrong, until the calling file's tests end. `LOCAL` are the flags that choose it. */
export function wrongModel() {
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    fetch: () => Response.json({ choices: [{ message: { content: "normal" }, finish_reason: "stop" }] }),
  });
  afterAll(() => server.stop(true));
  const LOCAL = ["-m", "local:m", "--set", `providers.local.base_url=${server.url}`];
  return { server, LOCAL, run: (cwd, ...args) => validia(["run", ...args, ...LOCAL], { cwd }) };
}

/** The problems of a step that must be refused. */
export async function problems(step) {
  const error = await Promise.try(step).catch((caught) => caught);
  expect(error).toBeInstanceOf(SpecError);
  return error.problems.join("\n");
}
