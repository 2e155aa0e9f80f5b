// Works out, from a core pattern itself, which words each of its branches needs. src/lint/cues.ts uses the result.
import type { Cue, Need } from "../src/lint/cues.ts";

interface Branch {
  start: number;
  end: number;
  need: Need;
  /** The alternatives of each group that the branch cannot skip. */
  groups: Branch[][];
}

const ATOM = /\((?:\?(?:<?[=!]|:))?|\\x..|\\.|\[(?:\\.|[^\]\\])*\]|./y;
const REPEAT = /(?:[?*+]|\{\d+(?:,\d*)?\})\??|/y;

/** The empty string is in every text, so it stands for "needs nothing". */
function combine(kind: "&" | "|", needs: Need[]): Need {
  if (kind === "|" && needs.includes("")) return "";
  const parts = [...new Set(needs.filter(Boolean))];
  return parts.length > 1 ? [kind, ...parts] : (parts[0] ?? "");
}

export function cuesOf(source: string): Cue[] {
  let at = 0;
  function take(pattern: RegExp): string {
    pattern.lastIndex = at;
    const token = pattern.exec(source)![0];
    at += token.length;
    return token;
  }
  function branch(): Branch {
    const start = at;
    const [words, needs, groups] = [[""], [] as Need[], [] as Branch[][]];
    while (at < source.length && !"|)".includes(source[at]!)) {
      const atom = take(ATOM);
      const group = atom[0] === "(" ? alternatives() : undefined;
      const repeat = take(REPEAT);
      const required = !/^(?:[?*]|\{0)/.test(repeat);
      const literal = required && /^(?:[^.^$([\\]|\\\W)$/.test(atom);
      if (literal) words[words.length - 1] += atom.at(-1)!.toLowerCase();
      if (!literal || repeat) words.push("");
      if (group && required && atom === "(?:") {
        groups.push(group);
        needs.push(
          combine(
            "|",
            group.map(({ need }) => need),
          ),
        );
      }
    }
    const telling = words.filter((word) => word.trim()).sort((a, b) => b.length - a.length);
    return { start, end: at, need: combine("&", [...telling, ...needs]), groups };
  }
  function alternatives(): Branch[] {
    const branches = [branch()];
    while (source[at++] === "|") branches.push(branch());
    return branches;
  }
  const size = (group: Branch[]) => group.at(-1)!.end - group[0]!.start;
  return alternatives()
    .flatMap((top) => top.groups.find((group) => size(group) > size([top]) / 2) ?? [top])
    .map(({ start, end, need }) => [start, end, need]);
}
