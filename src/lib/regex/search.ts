import {
  AGAIN,
  CHAR,
  CLEAR,
  DONE,
  EDGE,
  FORK,
  IF,
  JUMP,
  LOOK,
  LOOP,
  type Program,
  SAVE,
  SPAN,
  type Step,
} from "./compile.ts";

/** Steps allowed beyond those that a search without repeated work would take. Counted, so every machine agrees. */
const SPARE_STEPS = 100_000_000;

/** The state of one search. */
interface Search extends Pick<Program, "steps" | "python" | "wide"> {
  text: string;
  budget: number;
  /** Pairs: a step and a position to try later, or a register (as a negative number) and the value to give it back. */
  stack: number[];
  slots: number[];
  /** For each step, a bit for each position that it has been tried at. */
  tried: (Uint8Array | undefined)[];
  /** For each step of an inner run, by position: one more than where that run then matched until. */
  wins: (Int32Array | undefined)[];
}

/** The first `limit` matches. */
export function search(program: Program, text: string, limit: number): { index: number; text: string }[] {
  const { steps, python, wide, lead, sticky } = program;
  const budget = SPARE_STEPS + 2 * program.weight * text.length;
  const state: Search = { steps, python, wide, text, budget, stack: [], slots: [], tried: [], wins: [] };
  const found: { index: number; text: string }[] = [];
  // After an empty match Python looks for a longer one at the same place.
  for (let from = 0, emptyAt = -1; from <= text.length && found.length < limit;) {
    lead.lastIndex = from;
    const index = lead.exec(text)?.index;
    if (index === undefined || (sticky && index > from)) break;
    for (let slot = 0; slot < program.slots; slot++) state.slots[slot] = -1;
    const end = run(state, 0, index, emptyAt);
    state.stack.length = 0;
    if (end >= 0) {
      found.push({ index, text: text.slice(index, end) });
      // What was tried at the match's end led to a match, so it is no dead end.
      for (const bits of state.tried) if (bits) bits[end >> 3]! &= ~(1 << (end & 7));
    } else if (sticky) break;
    emptyAt = end === index ? index : -1;
    from = end > index || (python && end === index) ? end : index + (wide && text.codePointAt(index)! > 0xffff ? 2 : 1);
  }
  return found;
}

/** The position after one character that the step accepts, or -1. */
function advance({ text, wide }: Search, step: Step, at: number): number {
  if (step.back ? at === 0 : at >= text.length) return -1;
  const start = step.back ? at - (wide && text.codePointAt(at - 2)! > 0xffff ? 2 : 1) : at;
  const code = wide ? text.codePointAt(start)! : text.charCodeAt(start);
  if (!step.known[code]) {
    step.native!.lastIndex = start;
    step.known[code] = step.native!.test(text) ? 2 : 1;
  }
  return step.known[code] === 1 ? -1 : step.back ? start : at + (code > 0xffff ? 2 : 1);
}

/** The position after a repeat of what a group matched, or -1. */
function again(state: Search, { slot, back, native }: Step, at: number): number {
  const [from, to] = [state.slots[slot + 1]!, state.slots[slot + 2]!];
  if (from < 0) return state.python ? -1 : at;
  const start = back ? at - (to - from) : at;
  if (to > from && !native!.ignoreCase && state.text[from] !== state.text[start]) return -1;
  state.budget -= (to - from) >> 3;
  const [first, second] = [state.text.slice(from, to), state.text.slice(start, start + to - from)];
  const same = first === second || (native!.ignoreCase && native!.test(`${first}\0${second}`));
  return start < 0 || !same ? -1 : back ? start : at + to - from;
}

/** Where the steps from `pc` on match until, or -1. A lookaround's or atomic group's body is a run of its own. */
function run(state: Search, pc: number, at: number, emptyAt = -1): number {
  const { steps, text, stack, slots, tried } = state;
  const floor = stack.length;
  // In an inner run: each remembered step that has not failed yet, its position, and the stack's height then.
  const path: number[] | undefined = pc ? [] : undefined;
  for (;;) {
    if (--state.budget < 0) {
      throw new Error("the pattern backtracks without end on this text; avoid a repeat inside a repeat, as in (a+)+");
    }
    const step = steps[pc++]!;
    const { op, slot } = step;
    let deadEnd = false;
    if (step.memo && (op === FORK || op === SPAN)) {
      const won = path && state.wins[pc]?.[at];
      if (won) return commit(state, floor, path, won - 1);
      const bits = (tried[pc] ??= new Uint8Array((text.length >> 3) + 1));
      deadEnd = (bits[at >> 3]! & (1 << (at & 7))) > 0;
      bits[at >> 3]! |= 1 << (at & 7);
      if (!deadEnd) path?.push(pc, at, stack.length);
    }
    if (deadEnd) at = -1;
    else if (op === CHAR) at = advance(state, step, at);
    else if (op === FORK) {
      stack.push(step.flip ? pc : step.to, at);
      if (step.flip) pc = step.to;
    } else if (op === JUMP) pc = step.to;
    else if (op === SPAN) {
      const ends: number[] = [];
      for (let taken = 0; at >= 0 && taken <= step.max; taken++, state.budget--) {
        if (taken >= step.min) ends.push(at);
        at = advance(state, step, at);
      }
      for (const end of step.flip ? ends.reverse() : ends) stack.push(pc, end);
      at = -1;
    } else if (op === EDGE) {
      step.native!.lastIndex = at;
      if (!step.native!.test(text)) at = -1;
    } else if (op === LOOK) {
      const end = run(state, pc, at);
      at = step.flip === end >= 0 ? -1 : step.back ? at : end;
      pc = step.to;
    } else if (op === SAVE || op === CLEAR) {
      for (let one = slot; one < slot + 3; one++) stack.push(~one, slots[one]!);
      if (op === CLEAR) slots[slot + 1] = -1;
      else if (step.flip) [slots[slot + 1], slots[slot + 2]] = [Math.min(slots[slot]!, at), Math.max(slots[slot]!, at)];
      else slots[slot] = at;
    } else if (op === LOOP && slots[slot] === at) {
      // Python accepts a round that matched nothing and leaves the loop; JavaScript rejects the round.
      if (state.python) pc = step.to;
      else at = -1;
    } else if (op === AGAIN) at = again(state, step, at);
    else if (op === IF && slots[slot + 1]! < 0) pc = step.to;
    else if (op === DONE) {
      if (at !== emptyAt) return path ? commit(state, floor, path, at) : at;
      at = -1;
    }
    while (at < 0) {
      if (stack.length === floor) return -1;
      const value = stack.pop()!;
      pc = stack.pop()!;
      if (pc < 0) slots[~pc] = value;
      else at = value;
      while (path?.length && path.at(-1)! > stack.length) path.length -= 3;
    }
  }
}

/** Ends an inner run that matched. Its other choices are dropped, and the way it took is kept for the next run. */
function commit({ text, stack, wins }: Search, floor: number, path: number[], end: number): number {
  for (let at = 0; at < path.length; at += 3)
    (wins[path[at]!] ??= new Int32Array(text.length + 1))[path[at + 1]!] = end + 1;
  let top = floor;
  for (let at = floor; at < stack.length; at += 2) {
    if (stack[at]! < 0) [stack[top++], stack[top++]] = [stack[at]!, stack[at + 1]!];
  }
  stack.length = top;
  return end;
}
