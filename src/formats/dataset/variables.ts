import { inputText } from "../../core/messages.ts";
import { variablesIn } from "../../core/template.ts";
import type { Case } from "../../core/types.ts";
import { asText } from "../../lib/json.ts";
import type { Issue } from "../../lib/problems.ts";
import { suggest } from "../../lib/suggest.ts";
import { quote } from "../../lib/text.ts";
import { childOf } from "../data.ts";
import type { Dataset } from "./cases.ts";
import { listVariables } from "./columns.ts";

/**
 * Gives each `[[cases]]` entry the variables that the prompt uses, and an input if it has only variables. Returns
 * whether the prompt takes the input in.
 */
export function bindVariables(prompt: string, cases: Case[], dataset: Dataset | undefined, issues: Issue[]): boolean {
  const found = variablesIn(prompt);
  // Where no case has variables, braces are the prompt's own text, unless all that they hold is `input`.
  const used = dataset || cases.some((item) => item.vars) || found.join() === "input" ? found : [];
  const isInput = (name: string, item: Case): boolean =>
    item.input !== undefined &&
    !Object.hasOwn(item.vars ?? {}, name) &&
    [dataset?.input_name, "input"].some((one) => one?.toLowerCase() === name.toLowerCase());
  const takes = (item: Case): boolean =>
    used.length > 0 && (item.input === undefined || used.some((name) => isInput(name, item)));
  const taken = dataset?.prompt_is_input ?? cases.some(takes);

  for (const [index, item] of cases.entries()) {
    const add = (key: string, message: string): number => issues.push({ path: ["cases", index, key], message });
    const { vars = {} } = item;
    const valueOf = (name: string): unknown => (isInput(name, item) ? inputText(item.input) : childOf(vars, name));
    const values = used.map((name) => [name, valueOf(name)] as const);
    const lacking = values.filter(([, value]) => value === undefined);
    for (const [name] of lacking) {
      const cure = item.vars ? suggest(name, Object.keys(vars)) : "add it under `vars`";
      add("vars", `${quote(item.id)} has no value for the prompt's {{${name}}}; ${cure}`);
    }
    if (item.input === undefined && !taken)
      add("input", used.length ? "missing; add it" : "missing; add it, or use this case's vars in the prompt");
    else if (taken && !takes(item) && !lacking.length)
      add("input", "would not be sent, as the prompt is the user turn; remove it, or put {{input}} in the prompt");
    item.input ??= asText(listVariables(Object.entries(vars)));
    item.vars = used.length ? Object.fromEntries(values) : undefined;
  }
  return taken;
}
