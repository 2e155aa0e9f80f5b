// Only a prompt is filled in. Anywhere else, a variable's name in braces would be sent or looked for as it stands.
import { variablesIn } from "../../core/template.ts";
import { isTable } from "../../lib/json.ts";

/** The texts with a brace anywhere in a value. A judge's `template` is filled in, and `config` is for the user's code. */
export function bracedIn(value: unknown): string[] {
  if (typeof value === "string") return value.includes("{") ? [value] : [];
  if (Array.isArray(value)) return value.flatMap(bracedIn);
  if (!isTable(value)) return [];
  // Labels are the same in every case, and may be thousands.
  const { template: _, config: __, among: ___, ...rest } = value;
  return bracedIn(Object.values(rest));
}

/** The names in `{{ }}` anywhere in a value. */
export const placeholdersIn = (value: unknown): string[] => bracedIn(value).flatMap(variablesIn);

/** A placeholder's variable, without what other tools' templates write around it: `vars.name | lower`. */
export const bareName = (name: string): string => name.replace(/^(vars|row|item)\.(?=.)|(?<=\S)\s*\|.*/g, "");

export const unfilled = (name: string): string =>
  `holds the very text {{${name}}}, as only a prompt is filled in; write "{{" to look for any placeholder, or write the value out`;

/** Whether a prompt writes a variable as Python and JavaScript do, and never as we do. */
export const singleBraced = (prompt: string, name: string): boolean =>
  prompt.includes(`{${name}}`) && !variablesIn(prompt).includes(name);
