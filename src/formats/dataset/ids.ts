import { contentText, inputText } from "../../core/messages.ts";
import type { Case } from "../../core/types.ts";
import { collapse } from "../../lib/text.ts";

/** Stored runs are paired by these, so the function must never change. Texts that collide are just repeats. */
export function idOf(text: string): string {
  // As 32-bit integers from the start, which keeps the loop out of floating point.
  let high = 0x811c9dc5 | 0;
  let low = 0x9747b28c | 0;
  for (let at = 0; at < text.length; at++) {
    const code = text.charCodeAt(at);
    high = Math.imul(high ^ code, 0x01000193);
    low = Math.imul(low ^ code, 0x5bd1e995);
    low ^= low >>> 15;
  }
  return (high >>> 2).toString(32).padStart(6, "0") + (low >>> 12).toString(32).padStart(4, "0");
}

/** How reports name a row that has no id of its own: its number and the first words of its last user turn. */
export function titleOf(row: number, input: Case["input"]): string {
  const turn = typeof input === "string" ? undefined : input.findLast(({ role }) => role === "user");
  const text = turn ? contentText(turn.content) : inputText(input);
  const space = text.length > 48 ? text.lastIndexOf(" ", 45) : text.length;
  const start =
    space > 20 || space === text.length ? text.slice(0, space) : text.slice(0, 45).replace(/[\ud800-\udbff]$/, "");
  return `row ${row}: ${/[^\S ]|  |^ /.test(start) ? collapse(start) : start}${start.length < text.length ? "..." : ""}`;
}
