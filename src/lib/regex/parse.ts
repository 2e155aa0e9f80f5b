import { MAX_DEPTH } from "../files.ts";
import { boundary, characterClass, type Cursor, eat, member, range, refuse } from "./atoms.ts";

/** A `char` (one character) and an `edge` (none) are JavaScript patterns that cannot backtrack. */
export type Node =
  | { kind: "char" | "edge"; source: string; flags: string }
  | { kind: "sequence" | "either"; parts: Node[] }
  | { kind: "repeat"; body: Node; min: number; max: number; lazy: boolean }
  | { kind: "group"; body: Node; index: number }
  | { kind: "atomic"; body: Node }
  | { kind: "look"; body: Node; behind: boolean; negated: boolean }
  | { kind: "again"; group: number | string; flags: string }
  | { kind: "if"; group: number | string; yes: Node; no: Node };

export interface Tree {
  root: Node;
  python: boolean;
  /** The flags of most leaves. */
  flags: string;
  sticky: boolean;
  names: Map<string, number>;
  /** Whether anything refers back to a group. */
  refers: boolean;
}

/** One JavaScript atom: with the `u` or `v` flag, and without. The runtime has vouched for the syntax by then. */
const WIDE_ATOM = /\\[pPu]\{[^}]*\}|\\ud[89ab]..\\ud[c-f]..|\[(?:\\[^]|[^\]])*\]|\\(?:u[\da-f]{4}|x..|c.|[^])|[^]/iuy;
const NARROW_ATOM =
  /\[(?:\\[^]|[^\]])*\]|\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|[0-3][0-7]{2}|[0-7]{1,2}|[^])|[^]/y;

/** Reads either dialect into one tree. */
export function parse(source: string, python: boolean, given: string): Tree {
  const cursor: Cursor = { source, at: 0 };
  const names = new Map<string, number>();
  const closed = new Set<number | string>();
  let [flags, groups, highest, refers] = [given, 0, 0, false];
  if (python) {
    if (/[^aimsux]/.test(given)) throw new Error(`unknown flag in '${given}'; Python's flags are a, i, m, s, u and x`);
    for (let lead; skipBlanks(), (lead = eat(cursor, /\(\?([aimsux]+)\)/y));) flags += lead[1];
  }
  // An empty alternative always matches, which shows how many groups the runtime counts.
  const native = python ? undefined : new RegExp(`|${new RegExp(source, given).source}`, given).exec("")!;
  const root = either(0);
  if (cursor.at < source.length) refuse(cursor, "unbalanced parenthesis: a ) lacks its (");
  if (highest > groups) refuse(cursor, `a conditional names group ${highest}, which is not there`);
  return { root, python, flags: leafFlags(), sticky: given.includes("y"), names, refers };

  function leafFlags(): string {
    return python ? (flags.includes("i") ? "iu" : "u") : [...new Set(flags.replace(/[dgy]/g, ""))].join("");
  }

  function skipBlanks(): void {
    if (python) eat(cursor, flags.includes("x") ? /(?:[ \t-\r]|#[^\n]*|\(\?#[^)]*\))*/y : /(?:\(\?#[^)]*\))*/y);
  }

  function either(depth: number): Node & { parts: Node[] } {
    if (depth > MAX_DEPTH) refuse(cursor, `groups are nested deeper than the limit of ${MAX_DEPTH}`);
    const branches: Node[] = [];
    do {
      const parts: Node[] = [];
      while ((skipBlanks(), !eat(cursor, /(?=[|)]|$)/y))) parts.push(repeated(depth));
      branches.push({ kind: "sequence", parts });
    } while (eat(cursor, /\|/y));
    return { kind: "either", parts: branches };
  }

  function bounds(): [number, number] | undefined {
    const found = eat(cursor, python ? /[*+?]|\{(?!\})(\d*)(,?)(\d*)\}/y : /[*+?]|\{(\d+)(,?)(\d*)\}/y);
    if (!found) return undefined;
    const [sign, min, comma, max] = found;
    if (min === undefined) return [sign === "+" ? 1 : 0, sign === "?" ? 1 : Infinity];
    return [Number(min), comma ? Number(max || Infinity) : Number(min)];
  }

  function repeated(depth: number): Node {
    const start = cursor.at;
    if (bounds()) refuse(cursor, "nothing to repeat; put a backslash before the sign to match it", start);
    const body = eat(cursor, /\(/y) ? group(depth + 1) : python ? pythonAtom() : javascriptAtom();
    const [min, max] = (skipBlanks(), bounds()) ?? [];
    if (min === undefined || max === undefined) return body;
    if (body.kind === "edge") refuse(cursor, "nothing to repeat", cursor.at - 1);
    if (min > max) refuse(cursor, "the least number of repeats is above the greatest", start);
    const mode = eat(cursor, /[?+]/y)?.[0];
    const repeat: Node = { kind: "repeat", body, min, max, lazy: mode === "?" };
    return mode === "+" ? { kind: "atomic", body: repeat } : repeat;
  }

  function group(depth: number): Node {
    const start = cursor.at - 1;
    const inside = (): Node & { parts: Node[] } => {
      const body = either(depth);
      return eat(cursor, /\)/y) ? body : refuse(cursor, "unterminated group: a ( lacks its )", start);
    };
    let found = eat(cursor, /\?(<?)([=!])/y);
    if (found) return { kind: "look", behind: !!found[1], negated: found[2] === "!", body: inside() };
    if (eat(cursor, /\?>/y)) return { kind: "atomic", body: inside() };
    if ((found = eat(cursor, /\?P=([^)]*)\)/y))) return again(found[1]!);
    if ((found = eat(cursor, /\?\((?:(\d+)|([^)]*))\)/y))) {
      // By number, a conditional may name a group that is still to come.
      const group = found[2] === undefined ? Number(found[1]) : again(found[2]).group;
      [refers, highest] = [true, Math.max(highest, Number(found[1] ?? 0))];
      const [yes, no = { kind: "sequence", parts: [] } as Node, extra] = inside().parts;
      return extra
        ? refuse(cursor, "a conditional has more than two branches", start)
        : { kind: "if", group, yes: yes!, no };
    }
    if ((found = eat(cursor, /\?([aimsux]*)(?:-([imsx]+))?:/y))) {
      const outer = flags;
      flags = (flags + found[1]).replace(new RegExp(`[${found[2] ?? ""}]`, "g"), "");
      const body = inside();
      flags = outer;
      return body;
    }
    if (eat(cursor, /\?[aimsux]+\)/y)) refuse(cursor, "flags such as (?i) belong at the start of the pattern", start);
    const name = eat(cursor, /\?P?<([^\d\s>][^\s>]*)>/y)?.[1];
    if (!name && eat(cursor, /\?/y)) refuse(cursor, `unknown kind of group ${source.slice(start, start + 3)}`, start);
    if (name && python && names.has(name)) refuse(cursor, `two groups are named '${name}'`, start);
    const index = ++groups;
    if (name) names.set(name, index);
    const body = inside();
    closed.add(index).add(name ?? index);
    return { kind: "group", index, body };
  }

  function again(group: number | string): Node & { kind: "again" } {
    if (python && !closed.has(group)) refuse(cursor, `no group ${group} ends before the reference to it`);
    refers = true;
    return { kind: "again", group, flags: leafFlags() };
  }

  function pythonAtom(): Node {
    const [ascii, lines, ignoreCase] = [flags.includes("a"), flags.includes("m"), flags.includes("i")];
    const leaf = (kind: "char" | "edge", source: string): Node => ({ kind, source, flags: ascii ? "u" : leafFlags() });
    const sign = eat(cursor, /[.^$[]|\\(?:[AZzbB]|(?![0-7]{3})[1-9]\d?)/y)?.[0];
    if (sign === ".") return leaf("char", flags.includes("s") ? "[^]" : "[^\\n]");
    if (sign === "[") return leaf("char", characterClass(cursor, ascii, ignoreCase));
    if (sign === "^" || sign === "\\A") return leaf("edge", lines && sign === "^" ? "(?<![^\\n])" : "^");
    if (sign === "$") return leaf("edge", lines ? "(?![^\\n])" : "(?=\\n?$)");
    if (sign === "\\Z" || sign === "\\z") return leaf("edge", "$");
    if (sign === "\\b" || sign === "\\B") return { kind: "edge", source: boundary(sign[1]!, ascii), flags: "u" };
    if (sign) return again(Number(sign.slice(1)));
    const one = member(cursor, ascii);
    return leaf("char", typeof one === "string" ? one : `[${range(one, one, ascii, ignoreCase)}]`);
  }

  function javascriptAtom(): Node {
    const start = cursor.at;
    const edge = eat(cursor, /[$^]|\\[bB]/y);
    if (edge) return { kind: "edge", source: edge[0], flags: leafFlags() };
    const reference = eat(cursor, native!.groups ? /\\([1-9]\d*)|\\k<([^>]+)>/y : /\\([1-9]\d*)/y);
    if (reference && !(Number(reference[1]) >= native!.length)) return again(reference[2] ?? Number(reference[1]));
    cursor.at = start;
    if (flags.includes("v") && source[start] === "[") {
      // With this flag classes nest.
      let open = 0;
      do open += { "[": 1, "]": -1 }[eat(cursor, /\\?[^]/y)![0]] ?? 0;
      while (open > 0);
    } else eat(cursor, /[uv]/.test(flags) ? WIDE_ATOM : NARROW_ATOM);
    return { kind: "char", source: source.slice(start, cursor.at), flags: leafFlags() };
  }
}
