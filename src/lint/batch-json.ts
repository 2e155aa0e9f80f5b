import { displayPath } from "../base/files.ts";
import { parseJsonAt } from "../base/json-file.ts";
import { type Batch, lintPrompt } from "./batch.ts";
import type { Setup } from "./inputs.ts";
import type { LayeredRule } from "./layers.ts";
import { byPlace, safeExcerpt } from "./text.ts";
import { textsIn } from "./tools.ts";

const readsWholeFile = (rule: LayeredRule): boolean => rule.secret && rule.scope.includes("prompt");

/**
 * The tools and messages in a JSON file, each by itself: read as one text, they would all be quotations. Secrets are
 * sought in the whole file, since a default value is sent to the model just as a description is.
 */
export async function lintJson(file: string, json: string, setup: Setup): Promise<Batch[]> {
  const texts = textsIn(json, parseJsonAt(json, displayPath(file)));
  if (!texts.length) return [];
  const only = (whole: boolean): Setup => ({
    ...setup,
    pack: { ...setup.pack, rules: setup.pack.rules.filter((rule) => readsWholeFile(rule) === whole) },
  });
  const forParts = only(false);
  // Without its backslash, `\nsk-...` would read as a word that merely ends in sk.
  const whole = await lintPrompt(file, json.replace(/\\[\\nrt]/g, "  "), only(true), "prompt");
  const parts: Batch[] = [];
  for (const { part, text, scope, place } of texts) {
    const batch = await lintPrompt(file, text, forParts, scope, part);
    const findings = batch.findings.map(place);
    if (part === undefined) {
      for (const finding of findings) whole.findings.push(finding);
      whole.silenced += batch.silenced;
    } else {
      const shown = findings.length ? safeExcerpt(part, setup.pack) : part;
      parts.push({ ...batch, setup, part: shown.includes("[redacted]") ? shown : part, findings });
    }
  }
  return [{ ...whole, setup, findings: whole.findings.sort(byPlace) }, ...parts];
}
