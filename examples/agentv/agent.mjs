// A library's help desk, by rules: node agent.mjs PROMPT_FILE OUTPUT_FILE [FILE...]
import { readFileSync, writeFileSync } from "node:fs";

const [promptFile, outputFile, ...files] = process.argv.slice(2);
const prompt = readFileSync(promptFile, "utf8");
const title = /"(.+?)"/.exec(prompt)?.[1];

function answer() {
  if (files.length) return { content: readFileSync(files[0], "utf8").trim().split("\n").at(-1) };
  if (prompt.includes("JSON")) return { content: JSON.stringify({ title, days: 21 }) };
  if (!/renew/i.test(prompt)) return { content: "A loan lasts 21 days." };
  const tool_calls = [
    { tool: "find_loan", input: { title } },
    { tool: "renew_loan", input: { title, days: 21 } },
  ];
  return { content: `"${title}" is renewed for 21 days.`, tool_calls };
}

writeFileSync(outputFile, JSON.stringify({ output: [{ role: "assistant", ...answer() }] }));
