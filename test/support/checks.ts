import { gradeReply } from "../../src/checks/grade.ts";
import { readChecks } from "../../src/checks/read.ts";
import { describeIssues } from "../../src/lib/problems.ts";

export async function problemsOf(check, known) {
  const issues = [];
  await readChecks([check], issues, [], known);
  return describeIssues(issues).join("\n");
}

/** Loads checks as a reader would, and grades a reply (or its text) by them. */
export async function grade(checks, reply, { item, context, elapsed = 100 } = {}) {
  const issues = [];
  const read = await readChecks([checks].flat(), issues, []);
  if (issues.length) throw new Error(describeIssues(issues).join("\n"));
  return gradeReply(
    {
      case: { id: "one", input: "Where is order 7?", tags: [], checks: read, ...item },
      rep: 1,
      reply: { text: "ok", tool_calls: [], ...(typeof reply === "string" ? { text: reply } : reply) },
      elapsed: elapsed ?? undefined,
    },
    { dir: ".", env: process.env, scripts: true, ...context },
  );
}

export const holds = async (...args) => (await grade(...args)).passed;
