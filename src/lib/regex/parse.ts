import { cached } from "../collections.ts";
import { MAX_DEPTH } from "../files.ts";
import { boundary, characterClass, type Cursor, eat, member, range, refuse } from "./atoms.ts";
import { expandedSize, type Node, type Tree } from "./tree.ts";

const MAX_NODES = 200_000;

/** One JavaScript atom: with the `u` or `v` flag, and without. The runtime has already checked the syntax. */
const WIDE_ATOM = /\\[pPu]\{[^}]*\}|\\ud[89ab]..\\ud[c-f]..|\[(?:\\[^]|[^\]])*\]|\\(?:u[\da-f]{4}|x..|c.|[^])|[^]/iuy;
const NARROW_ATOM =
  /\[(?:\\[^]|[^\]])*\]|\\(?:u[\da-fA-F]{4}|x[\da-fA-F]{2}|c[A-Za-z]|[0-3][0-7]{2}|[0-7]{1,2}|[^])|[^]/y;

const oneOf = (parts: Node[]): Node => (parts.length === 1 ? parts[0]! : { kind: "alternation", parts });

/** Reads either dialect into one tree. */
export function parse(source: string, python: boolean, given: string): Tree {
  const cursor: Cursor = { source, at: 0 };
  /** The groups of each name. JavaScript allows several, and a reference that comes before them. */
  const names = new Map<string, number[]>();
  const groupsNamed = (name: string): number[] => cached(names, name, () => []);
  const closed = new Set<number | string>();
  let flags = given;
  let groups = 0;
  let highestCondition = 0;
  if (python) {
    if (/[^aimsux]/.test(given)) throw new Error(`unknown flag in '${given}'; Python's flags are a, i, m, s, u and x`);
    for (let lead; skipBlanks(), (lead = eat(cursor, /\(\?([aimsux]+)\)/y));) flags += lead[1];
  }
  // An empty alternative always matches, which shows how many groups the runtime counts.
  const native = python ? undefined : new RegExp(`|${new RegExp(source, given).source}`, given).exec("")!;
  const root = oneOf(branches(0));
  if (cursor.at < source.length) refuse(cursor, "unbalanced parenthesis: a ) lacks its (");
  if (highestCondition > groups) refuse(cursor, `a conditional names group ${highestCondition}, which is not there`);
  if (expandedSize(root) > MAX_NODES)
    throw new Error("the pattern is too large once its groups are repeated; lower the counts");
  return { root, python, flags: leafFlags(), sticky: given.includes("y") };

  function leafFlags(): string {
    return python ? (flags.includes("i") ? "iu" : "u") : [...new Set(flags.replace(/[dgy]/g, ""))].join("");
  }

  function skipBlanks(): void {
    if (python) eat(cursor, flags.includes("x") ? /(?:[ \t-\r]|#[^\n]*|\(\?#[^)]*\))*/y : /(?:\(\?#[^)]*\))*/y);
  }

  function branches(depth: number): Node[] {
    if (depth > MAX_DEPTH) refuse(cursor, `groups are nested deeper than the limit of ${MAX_DEPTH}`);
    const found: Node[] = [];
    do {
      const parts: Node[] = [];
      while ((skipBlanks(), !eat(cursor, /(?=[|)]|$)/y))) parts.push(repeated(depth));
      found.push({ kind: "sequence", parts });
    } while (eat(cursor, /\|/y));
    return found;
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
    if (body.kind === "assertion") refuse(cursor, "nothing to repeat", cursor.at - 1);
    if (min > max) refuse(cursor, "the least number of repeats is above the greatest", start);
    const mode = eat(cursor, /[?+]/y)?.[0];
    const repeat: Node = { kind: "repeat", body, min, max, lazy: mode === "?" };
    return mode === "+" ? { kind: "atomic", body: repeat } : repeat;
  }

  function group(depth: number): Node {
    const start = cursor.at - 1;
    const inside = (): Node[] => {
      const body = branches(depth);
      return eat(cursor, /\)/y) ? body : refuse(cursor, "unterminated group: a ( lacks its )", start);
    };
    let found = eat(cursor, /\?(<?)([=!])/y);
    if (found) return { kind: "lookaround", behind: !!found[1], negated: found[2] === "!", body: oneOf(inside()) };
    if (eat(cursor, /\?>/y)) return { kind: "atomic", body: oneOf(inside()) };
    if ((found = eat(cursor, /\?P=([^)]*)\)/y))) return backreference(found[1]!);
    if ((found = eat(cursor, /\?\((?:(\d+)|([^)]*))\)/y))) {
      // By number, a conditional may name a group that is still to come.
      const groups = found[2] === undefined ? [Number(found[1])] : backreference(found[2]).groups;
      highestCondition = Math.max(highestCondition, groups[0]!);
      const [yes, no = { kind: "sequence", parts: [] } as Node, extra] = inside();
      return extra
        ? refuse(cursor, "a conditional has more than two branches", start)
        : { kind: "conditional", groups, parts: [yes!, no] };
    }
    if ((found = eat(cursor, /\?([aimsux]*)(?:-([imsx]+))?:/y))) {
      const outer = flags;
      flags = (flags + found[1]).replace(new RegExp(`[${found[2] ?? ""}]`, "g"), "");
      const body = oneOf(inside());
      flags = outer;
      return body;
    }
    if (eat(cursor, /\?[aimsux]+\)/y)) refuse(cursor, "flags such as (?i) belong at the start of the pattern", start);
    const name = eat(cursor, /\?P?<([^\d\s>][^\s>]*)>/y)?.[1];
    if (!name && eat(cursor, /\?/y)) refuse(cursor, `unknown kind of group ${source.slice(start, start + 3)}`, start);
    if (name && python && names.has(name)) refuse(cursor, `two groups are named '${name}'`, start);
    const index = ++groups;
    if (name) groupsNamed(name).push(index);
    const body = oneOf(inside());
    closed.add(index).add(name ?? index);
    return { kind: "group", index, body };
  }

  function backreference(group: number | string): Node & { kind: "backreference" } {
    if (python && !closed.has(group)) refuse(cursor, `no group ${group} ends before the reference to it`);
    return {
      kind: "backreference",
      groups: typeof group === "string" ? groupsNamed(group) : [group],
      flags: leafFlags(),
    };
  }

  function pythonAtom(): Node {
    const [ascii, lines, ignoreCase] = [flags.includes("a"), flags.includes("m"), flags.includes("i")];
    const leaf = (kind: "char" | "assertion", source: string): Node => ({
      kind,
      source,
      flags: ascii ? "u" : leafFlags(),
    });
    const sign = eat(cursor, /[.^$[]|\\(?:[AZzbB]|(?![0-7]{3})[1-9]\d?)/y)?.[0];
    if (sign === ".") return leaf("char", flags.includes("s") ? "[^]" : "[^\\n]");
    if (sign === "[") return leaf("char", characterClass(cursor, ascii, ignoreCase));
    if (sign === "^" || sign === "\\A") return leaf("assertion", lines && sign === "^" ? "(?<![^\\n])" : "^");
    if (sign === "$") return leaf("assertion", lines ? "(?![^\\n])" : "(?=\\n?$)");
    if (sign === "\\Z" || sign === "\\z") return leaf("assertion", "$");
    if (sign === "\\b" || sign === "\\B") return { kind: "assertion", source: boundary(sign[1]!, ascii), flags: "u" };
    if (sign) return backreference(Number(sign.slice(1)));
    const one = member(cursor, ascii);
    return leaf("char", `[${typeof one === "string" ? one : range(one, one, ascii, ignoreCase)}]`);
  }

  function javascriptAtom(): Node {
    const start = cursor.at;
    const edge = eat(cursor, /[$^]|\\[bB]/y);
    if (edge) return { kind: "assertion", source: edge[0], flags: leafFlags() };
    const reference = eat(cursor, native!.groups ? /\\([1-9]\d*)|\\k<([^>]+)>/y : /\\([1-9]\d*)/y);
    if (reference && !(Number(reference[1]) >= native!.length))
      return backreference(reference[2] ?? Number(reference[1]));
    cursor.at = start;
    if (flags.includes("v") && source[start] === "[") {
      // With this flag classes nest.
      let open = 0;
      do open += { "[": 1, "]": -1 }[eat(cursor, /\\?[^]/y)![0]] ?? 0;
      while (open > 0);
    } else eat(cursor, /[uv]/.test(flags) ? WIDE_ATOM : NARROW_ATOM);
    // The translation adds groups, beside which a plain `\k` or an octal `\1` would be read as a reference.
    const atom = source.slice(start, cursor.at).replace(/\\[^]/g, (escape) => (escape === "\\k" ? "k" : escape));
    // Node 20 misreads `[^]` under the `v` flag.
    if (atom === "[^]") return { kind: "char", source: "[\\s\\S]", flags: leafFlags() };
    return { kind: "char", source: /^\\\d/.test(atom) ? `[${atom}]` : atom, flags: leafFlags() };
  }
}
