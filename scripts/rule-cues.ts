// Works out, from a core pattern itself, which words it needs and how it can open. src/lint/cues.ts and openings.ts
// use the result.
import { type Cues, type Need, WORD_START } from "../src/lint/cues.ts";

interface Atom {
  token: string;
  /** Lower case, if the token stands for one character. */
  literal?: string;
  /** The alternatives, if the token opens a group that consumes text. */
  group?: Branch[];
  optional: boolean;
  repeats: boolean;
}

interface Branch {
  start: number;
  end: number;
  atoms: Atom[];
}

const TOKEN = /\((?:\?(?:<?[=!]|:))?|\\x..|\\.|\[(?:\\.|[^\]\\])*\]|./y;
const REPEAT = /(?:[?*+]|\{\d+(?:,\d*)?\})\??|/y;

function parse(source: string): Branch[] {
  let at = 0;
  function take(pattern: RegExp): string {
    pattern.lastIndex = at;
    const token = pattern.exec(source)![0];
    at += token.length;
    return token;
  }
  function atom(): Atom {
    const token = take(TOKEN);
    const inner = token[0] === "(" ? alternatives() : undefined;
    const repeat = take(REPEAT);
    return {
      token,
      literal: /^(?:[^.^$([\\]|\\\W)$/.test(token) ? token.at(-1)!.toLowerCase() : undefined,
      group: token === "(?:" ? inner : undefined,
      optional: /^(?:[?*]|\{0)/.test(repeat),
      repeats: /^[*+{]/.test(repeat),
    };
  }
  function alternatives(): Branch[] {
    const branches: Branch[] = [];
    do {
      const [start, atoms] = [at, [] as Atom[]];
      while (at < source.length && !"|)".includes(source[at]!)) atoms.push(atom());
      branches.push({ start, end: at, atoms });
    } while (source[at++] === "|");
    return branches;
  }
  return alternatives();
}

/** The empty string is in every text, so it stands for "needs nothing". */
function combine(kind: "&" | "|", needs: Need[]): Need {
  if (kind === "|" && needs.includes("")) return "";
  const parts = [...new Set(needs.filter(Boolean))];
  return parts.length > 1 ? [kind, ...parts] : (parts[0] ?? "");
}

function needOf({ atoms }: Branch): Need {
  const words = atoms.map(({ literal, optional, repeats }) => (!literal || optional || repeats ? "\n" : literal));
  const telling = words
    .join("")
    .split("\n")
    .filter((word) => word.trim());
  const groups = atoms.flatMap(({ group, optional }) => (group && !optional ? [combine("|", group.map(placed))] : []));
  return combine("&", [...telling.sort((a, b) => b.length - a.length), ...groups]);
}

/** A shorter branch costs less to compile than to rule out. */
const SHORTEST_PRUNED = 15;

/** An inner branch's need, with its place if it is worth cutting out on its own. */
function placed(branch: Branch): Need {
  const need = needOf(branch);
  return need && branch.end - branch.start >= SHORTEST_PRUNED ? [branch.start, branch.end, need] : need;
}

/** As many characters as the word index keeps. */
const OPENING_LENGTH = 3;

/** Every way that the atoms can begin, as far as that is spelt out. */
function openings([atom, ...rest]: Atom[], length = OPENING_LENGTH): string[] {
  if (!atom || !length) return [""];
  if (/^(?:\\b|[$^]|\(\?<?[=!])$/.test(atom.token)) return openings(rest, length);
  const skipped = atom.optional ? openings(rest, length) : [];
  const after = atom.repeats ? [] : rest;
  if (atom.group) return [...skipped, ...atom.group.flatMap(({ atoms }) => openings([...atoms, ...after], length))];
  if (atom.token === "\\d") return [...skipped, "0"]; // The index gives every digit one code.
  return [...skipped, ...(atom.literal ? openings(after, length - 1).map((tail) => atom.literal + tail) : [""])];
}

export function cuesOf(source: string): Cues {
  const tops = parse(source);
  const size = (group: Branch[]) => group.at(-1)!.end - group[0]!.start;
  const main = (top: Branch) =>
    top.atoms.find(({ group, optional }) => group && !optional && size(group) > size([top]) / 2);
  const phrases = tops.find(({ start }) => source.startsWith(WORD_START, start));
  const spelt = (atoms: Atom[]) => [...new Set(openings(atoms))].join("|");
  const each = phrases?.atoms.find(({ group }) => group)?.group;
  return {
    branches: tops
      .flatMap((top) => main(top)?.group ?? [top])
      .map((branch) => [branch.start, branch.end, needOf(branch)]),
    phrases: phrases && {
      start: phrases.start,
      end: phrases.end,
      each: each!.map(({ start, end, atoms }) => [start, end, spelt(atoms)]),
      // The first atom of the openers is the start of their clause.
      openers: phrases.start ? spelt(tops[0]!.atoms.slice(1)) : undefined,
    },
  };
}
