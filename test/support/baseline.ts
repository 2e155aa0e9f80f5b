import { execFileSync } from "node:child_process";
import { indexOf, rightAnswer } from "./suites.ts";

export const PROMPT_FILE = "evals/triage/prompt.md";

/** A model that gets as many cases wrong as its prompt or its name says: `miss 7`, `miss-7`. */
export const obedient = (call) =>
  indexOf(call) < Number(/miss.(\d+)/.exec(`${call.system} ${call.model}`)?.[1] ?? 0) ? "neither" : rightAnswer(call);

export const git = (cwd, ...args) =>
  execFileSync("git", ["-c", "user.name=test", "-c", "user.email=test@example.com", ...args], { cwd, stdio: "pipe" });

export function commit(cwd) {
  for (const args of [["init"], ["add", "-A"], ["commit", "-m", "base"]]) git(cwd, ...args);
}
