// Decides every loan in one go: node batch.mjs TESTS_FILE OUTPUT_FILE
import { readFileSync, writeFileSync } from "node:fs";

const [testsFile, outputFile] = process.argv.slice(2);
const lines = readFileSync(testsFile, "utf8")
  .trim()
  .split("\n")
  .map((line) => {
    const { id, input } = JSON.parse(line);
    return JSON.stringify({ id, text: JSON.stringify({ action: input.days_late > 14 ? "fine" : "remind" }) });
  });
writeFileSync(outputFile, lines.join("\n"));
