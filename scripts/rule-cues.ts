// Works out, from the core's patterns themselves, which words each branch needs and how far apart they may stand.
// src/lint/cues.ts uses the result. Whatever is not certain is left out, which costs a needless try and never a match.
import { CUE_LENGTH, type Cues, piecesOf } from "../src/lint/cues.ts";
import type { Rule } from "../src/lint/rule.ts";

interface Atom {
  token: string;
  /** The alternatives, if the token opens a group that consumes text. */
  group?: Branch[];
  /** The ASCII characters that it matches, if it matches one character. */
  characters?: string[];
  optional: boolean;
  most: number;
}

interface Branch {
  start: number;
  end: number;
  atoms: Atom[];
}

const TOKEN = /\((?:\?(?:<?[=!]|:))?|\\x..|\\.|\[(?:\\.|[^\]\\])*\]|./y;
const REPEAT = /(?:[?*+]|\{\d+(?:,\d*)?\})\??|/y;
const ASCII = Array.from({ length: 128 }, (_, code) => String.fromCharCode(code));
/** Stands for no limit: longer than any text, and a 32-bit integer still when added to one's length. */
const ENDLESS = 2 ** 30;

function mostOf(repeat: string): number {
  if (/^[*+]|,\}/.test(repeat)) return ENDLESS;
  return Number(/(\d+)\}/.exec(repeat)?.[1] ?? 1);
}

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
    const single = inner || /^(?:\\[bB]|[$^])$/.test(token) ? undefined : new RegExp(token, "i");
    return {
      token,
      group: token === "(?:" ? inner : undefined,
      characters: single && ASCII.filter((character) => single.test(character)),
      optional: /^(?:[?*]|\{0)/.test(repeat),
      most: mostOf(repeat),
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

/** The most spaces that an atom can span. */
function widthOf({ group, characters = [], most }: Atom): number {
  const widths = group?.map(({ atoms }) => atoms.reduce((sum, atom) => sum + widthOf(atom), 0));
  return most * Math.max(0, ...(widths ?? [Number(characters.includes(" "))]));
}

const lettersOf = ({ characters = [] }: Atom) => new Set(characters.join("").toLowerCase().match(/\w/g));

/** Whether a letter after the atom would start a word, given whether one before it would. */
function endsWord(atom: Atom, before: boolean): boolean {
  if (!atom.group && !atom.characters) return before || atom.token === "\\b" || atom.token === "^";
  const ends = atom.group
    ? atom.group.every(({ atoms }) => atoms.reduce((ended, inner) => endsWord(inner, ended), before))
    : !lettersOf(atom).size;
  return ends && (before || !atom.optional);
}

/** Every way that the word which the atoms open can begin, as far as that is spelt out. */
function spellings([atom, ...rest]: Atom[], spelt = ""): string[] {
  if (!atom || spelt.length === CUE_LENGTH) return [spelt];
  if (!atom.group && !atom.characters) return spelt && atom.token === "\\b" ? [`${spelt} `] : spellings(rest, spelt);
  const skipped = atom.optional ? spellings(rest, spelt) : [];
  const after = atom.most > 1 ? [] : rest;
  if (atom.group) return [...skipped, ...atom.group.flatMap(({ atoms }) => spellings([...atoms, ...after], spelt))];
  const [letter, ...others] = lettersOf(atom);
  if (!letter) return [...skipped, spelt && `${spelt} `];
  const certain = !others.length && atom.characters!.length <= 2 && !/\W/.test(atom.characters!.join(""));
  return [...skipped, ...(certain ? spellings(after, spelt + letter) : [spelt])];
}

/** One of the words must stand between two states, at most `reach` after the word or the start that came before. */
interface Link {
  words: string[];
  before: object;
  after: object;
  reach: number;
}

/** How far a chain has come: its last state, the distance since, and whether a letter here would start a word. */
interface Place {
  state: object;
  reach: number;
  opens: boolean;
}

/** The links that some atoms need, and where they leave off. `following` is only read to spell a word to its end. */
function chain(atoms: Atom[], following: Atom[], from: Place): { links: Link[]; to: Place } {
  const links: Link[] = [];
  let { state, reach, opens } = from;
  for (const [at, atom] of atoms.entries()) {
    const rest = [...atoms.slice(at + 1), ...following];
    const needed = !atom.optional && atom.most === 1 ? atom.group : undefined;
    const ways = needed?.map((way) => chain(way.atoms, rest, { state, reach, opens }));
    if (ways?.every((way) => way.links.length)) {
      state = {};
      for (const way of ways)
        for (const link of way.links) links.push(link.after === way.to.state ? { ...link, after: state } : link);
      reach = Math.max(...ways.map(({ to }) => to.reach));
    } else {
      const words = opens && !endsWord(atom, true) ? [...new Set(spellings([atom, ...rest]))] : [""];
      if (!words.includes("")) {
        links.push({ words, before: state, after: (state = {}), reach });
        reach = 0;
      }
      reach += widthOf(atom);
    }
    opens = endsWord(atom, opens);
  }
  return { links, to: { state, reach, opens } };
}

/** A pattern's branches. An alternative that is mostly one group gives a branch for each of the group's own. */
function branchesOf(source: string): { cuts: number[]; atoms: Atom[] }[] {
  return parse(source).flatMap(({ start, end, atoms }) => {
    const size = (group: Branch[]) => group.at(-1)!.end - group[0]!.start;
    const main = atoms.find(
      ({ group, optional, most }) => group && !optional && most === 1 && size(group) > (end - start) / 2,
    );
    if (!main?.group) return [{ cuts: [start, end], atoms }];
    const [opened, closed] = [main.group[0]!.start, main.group.at(-1)!.end];
    return main.group.map((one) => ({
      cuts: [start, opened, one.start, one.end, closed, end],
      atoms: atoms.map((atom) => (atom === main ? { ...main, group: [one] } : atom)),
    }));
  });
}

/** The cues for each rule's pattern. Only one view of a text is indexed, so a rule that reads another has none. */
export function cuesOf(keys: Partial<Rule>[]): Cues {
  const branches: { cuts: number[]; start: object; links: Link[]; to: Place }[] = [];
  const rules = keys.map(({ pattern: source = "", verbatim }) => {
    const first = branches.length;
    if (verbatim) return { first, end: first, uncued: source };
    const uncued: string[] = [];
    for (const { cuts, atoms } of branchesOf(source)) {
      const start = {};
      const { links, to } = chain(atoms, [], { state: start, reach: 0, opens: false });
      if (links.length) branches.push({ cuts, start, links, to });
      else uncued.push(piecesOf(source, cuts));
    }
    return { first, end: branches.length, uncued: uncued.join("|") };
  });

  const numbers = new Map<object, number>();
  for (const [at, { start, to }] of branches.entries()) numbers.set(start, at).set(to.state, branches.length);
  let states = branches.length + 1;
  const rows = new Map<string, Set<string>>();
  for (const { words, before, after, reach } of branches.flatMap(({ links }) => links)) {
    for (const state of [before, after]) if (!numbers.has(state)) numbers.set(state, states++);
    const link = `${numbers.get(before)},${numbers.get(after)},${Math.min(reach, ENDLESS)}`;
    for (const word of words) rows.set(word, (rows.get(word) ?? new Set<string>()).add(link));
  }
  const links = Object.fromEntries([...rows.keys()].sort().map((word) => [word, [...rows.get(word)!].join()]));
  return { rules, branches: branches.map(({ cuts }) => cuts.join()), links, states };
}
