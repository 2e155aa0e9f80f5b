import { cached } from "../collections.ts";
import type { Node, Tree } from "./parse.ts";

/** Numbers, as the matching loop compares them more quickly than names. */
export const [CHAR, SPAN, FORK, JUMP, EDGE, LOOK, SAVE, CLEAR, LOOP, AGAIN, IF, DONE] = [
  0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11,
];

/** One instruction. All have one shape, which keeps the matching loop quick. */
export interface Step {
  op: number;
  /** Where to go on: the second choice of a FORK, or the step after a LOOK's body. */
  to: number;
  /** The register that it reads or writes. */
  slot: number;
  min: number;
  max: number;
  /** Lazy, for a FORK or SPAN; negated, for a LOOK; at the group's end, for a SAVE. */
  flip: boolean;
  /** It reads leftwards, as inside a lookbehind. For a LOOK: it returns to where it began, as all but atomic groups do. */
  back: boolean;
  /** Whether a failure from here depends on the position alone, and so may be remembered. */
  memo: boolean;
  native: RegExp | undefined;
  /** What `native` said of each character so far: 1 for no, 2 for yes. */
  known: number[];
}

export interface Program {
  steps: Step[];
  python: boolean;
  /** It reads code points, not UTF-16 units. */
  wide: boolean;
  sticky: boolean;
  /** Finds the next place where a match could start. */
  lead: RegExp;
  slots: number;
  /** The most steps that one position of a text can take when no work is repeated. */
  weight: number;
}

const MAX_NODES = 200_000;

export function compile({ root, python, flags, sticky, names, refers }: Tree): Program {
  const steps: Step[] = [];
  const leaves = new Map<string, Pick<Step, "native" | "known">>();
  const registers = new Map<unknown, number>();
  let emitted = 0;
  let emptyLoops = 0;
  let weight = 0;

  function add(op: number, fields?: Partial<Step>): Step {
    const memo = !refers && !emptyLoops;
    const step = { op, to: 0, slot: 0, min: 0, max: 0, flip: false, back: false, memo, native: undefined, known: [] };
    steps.push(Object.assign(step, fields));
    weight += 1 + Math.min(step.max, 1000);
    return step;
  }

  function leaf({ source, flags }: { source: string; flags: string }): Partial<Step> {
    const key = `${flags}/${source}`;
    return cached(leaves, key, () => ({ native: new RegExp(source, `${flags}y`), known: [] }));
  }

  /** Three registers: where a group was entered, and the two ends of what it last matched. */
  function slotOf(owner: unknown): number {
    const key = typeof owner === "string" ? names.get(owner) : owner;
    return cached(registers, key, () => registers.size * 3);
  }

  function branch(op: number, fields: Partial<Step>, body: Node, back: boolean, end: number): Step {
    const head = add(op, fields);
    emit(body, back);
    const tail = add(end);
    head.to = steps.length;
    return tail;
  }

  function repeat(node: Node & { kind: "repeat" }, back: boolean): void {
    const { body, min, max, lazy } = node;
    const endless = max === Infinity;
    const once = (): void => {
      // JavaScript forgets, at each round, what the groups inside matched in the last.
      if (refers && !python) for (const index of groupsIn(body)) add(CLEAR, { slot: slotOf(index) });
      emit(body, back);
    };
    if (body.kind !== "char") for (let done = 0; done < min; done++) once();
    else if (min || !endless) add(SPAN, { ...leaf(body), min, max: endless ? min : max, flip: lazy, back });
    if (body.kind === "char" && !endless) return;
    const rounds = endless ? 1 : max - min;
    // A round that matches nothing must end the loop, so such a body notes where it began.
    const slot = canBeEmpty(body) ? slotOf(node) : -1;
    const top = steps.length;
    const exits: Step[] = [];
    for (let round = 0; round < rounds; round++) {
      exits.push(add(FORK, { flip: lazy }));
      if (slot < 0) once();
      else {
        add(SAVE, { slot });
        emptyLoops++;
        once();
        emptyLoops--;
        exits.push(add(LOOP, { slot }));
      }
    }
    if (endless) add(JUMP, { to: top });
    for (const exit of exits) exit.to = steps.length;
  }

  function emit(node: Node, back: boolean): void {
    if (++emitted > MAX_NODES)
      throw new Error("the pattern is too large once its groups are repeated; lower the counts");
    if (node.kind === "char" || node.kind === "edge") add(node.kind === "char" ? CHAR : EDGE, { ...leaf(node), back });
    else if (node.kind === "sequence") for (const part of back ? node.parts.toReversed() : node.parts) emit(part, back);
    else if (node.kind === "either") {
      const jumps = node.parts.slice(0, -1).map((part) => branch(FORK, { memo: false }, part, back, JUMP));
      emit(node.parts.at(-1)!, back);
      for (const jump of jumps) jump.to = steps.length;
    } else if (node.kind === "repeat") repeat(node, back);
    else if (node.kind === "atomic") branch(LOOK, {}, node.body, back, DONE);
    else if (node.kind === "look") branch(LOOK, { back: true, flip: node.negated }, node.body, node.behind, DONE);
    else if (node.kind === "again") {
      add(AGAIN, { slot: slotOf(node.group), back, native: new RegExp("^([^]*)\\0\\1$", node.flags.replace("m", "")) });
    } else if (node.kind === "if") {
      const jump = branch(IF, { slot: slotOf(node.group) }, node.yes, back, JUMP);
      emit(node.no, back);
      jump.to = steps.length;
    } else if (node.kind === "group") {
      if (refers) add(SAVE, { slot: slotOf(node.index) });
      emit(node.body, back);
      if (refers) add(SAVE, { slot: slotOf(node.index), flip: true });
    }
  }

  emit(root, false);
  add(DONE);
  const lead = new RegExp(opening([root], flags), `${flags}g`);
  return { steps, python, wide: /[uv]/.test(flags), sticky, lead, slots: registers.size * 3, weight };
}

function groupsIn(node: Node): number[] {
  const inner = "parts" in node ? node.parts.flatMap(groupsIn) : "body" in node ? groupsIn(node.body) : [];
  return node.kind === "group" ? [node.index, ...inner] : inner;
}

function canBeEmpty(node: Node): boolean {
  if (node.kind === "sequence") return node.parts.every(canBeEmpty);
  if (node.kind === "either") return node.parts.some(canBeEmpty);
  if (node.kind === "repeat") return !node.min || canBeEmpty(node.body);
  return node.kind === "group" || node.kind === "atomic" ? canBeEmpty(node.body) : node.kind !== "char";
}

/** What every match must start with, as a pattern with no repeats, which the runtime can safely search for. */
function opening(parts: Node[], flags: string): string {
  let source = "";
  for (const node of parts.slice(0, 24)) {
    if (node.kind === "look") continue;
    if (node.kind === "edge") source += node.source === "^" && node.flags === flags ? "^" : "";
    else if (node.kind === "char" && node.flags === flags) source += `(?:${node.source})`;
    else if (node.kind === "sequence") return source + opening(node.parts, flags);
    else if (node.kind === "either")
      return `${source}(?:${node.parts.map((part) => opening([part], flags)).join("|")})`;
    else return "body" in node && (node.kind !== "repeat" || node.min) ? source + opening([node.body], flags) : source;
  }
  return source;
}
