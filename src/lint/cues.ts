// Finds where the core's patterns could match, by one pass over a text's words for all of them. Compiling every
// pattern takes far longer than the rest of linting one prompt, and trying them all everywhere is slow on many.

/**
 * The words that each branch of a pattern needs, as a chain of links between numbered states. A chain starts at the
 * state that has its branch's number, and all end at the one after the last branch's. Distances are counted in spaces.
 */
export interface Cues {
  /** For each core rule, its first branch and the one after its last, and the part of it that has no chain. */
  rules: { first: number; end: number; uncued: string }[];
  /** Each branch's source, as the starts and ends of pieces of its rule's pattern. */
  branches: string[];
  /** By a word's first letters, with a space after a whole word: `before, after, reach` for each of its links. */
  links: Record<string, string>;
  states: number;
}

/** How much of a word tells it from others. */
export const CUE_LENGTH = 5;

const SPACE = 32;
const IN_WORD = Array.from({ length: 128 }, (_, code) => /\w/.test(String.fromCharCode(code)));

/** Lists of numbers are kept as text, so that only those in use are ever built. */
const numbers = (list: string): number[] => JSON.parse(`[${list}]`);

/** The pieces of a pattern between each start and end, joined. */
export const piecesOf = (source: string, cuts: number[]): string =>
  cuts.map((cut, at) => (at % 2 ? source.slice(cuts[at - 1], cut) : "")).join("");

/** Where a branch's first needed word stands, and how far before that the branch may start. */
type Sighting = [at: number, reach: number];

/** For a text, each branch's sightings from last to first. The last text's are kept, as every rule asks in turn. */
function sighter({ branches, links, states }: Cues): (text: string) => Sighting[][] {
  const known = new Map<string, number[]>();
  function linksOf(cue: string): number[] {
    const lists = [];
    for (let prefix = cue.toLowerCase(); prefix; prefix = prefix.slice(0, -1))
      if (links[prefix]) lists.push(links[prefix]);
    const found = numbers(lists.join());
    known.set(cue, found);
    return found;
  }

  // Reading backwards, a chain is completed at its first word, which is where the search needs to be.
  function sight(text: string): Sighting[][] {
    const sightings: Sighting[][] = [];
    const openUntil = new Int32Array(states);
    openUntil[branches.length] = text.length + 1;
    let distance = 1;
    function follow(at: number, end: number): void {
      const cue = end - at < CUE_LENGTH ? `${text.slice(at, end)} ` : text.slice(at, at + CUE_LENGTH);
      const row = known.get(cue) ?? linksOf(cue);
      for (let link = 0; link < row.length; link += 3) {
        if (openUntil[row[link + 1]!]! < distance) continue;
        const before = row[link]!;
        const reach = row[link + 2]!;
        if (before < branches.length) (sightings[before] ??= []).push([at, reach]);
        else openUntil[before] = Math.max(openUntil[before]!, distance + reach);
      }
    }
    for (let at = text.length - 1, end = text.length; at >= -1; at--) {
      const code = at < 0 ? SPACE : text.charCodeAt(at);
      if (code < IN_WORD.length && IN_WORD[code]) continue;
      if (at + 1 < end) follow(at + 1, end);
      if (code === SPACE) distance++;
      end = at;
    }
    return sightings;
  }

  let last = { text: "", sightings: [] as Sighting[][] };
  return (text) => (last.text === text ? last : (last = { text, sightings: sight(text) })).sightings;
}

/** Every match of a sticky pattern that starts within reach of a sighting. No place is tried twice. */
function matchesNear(pattern: RegExp, sightings: Sighting[], text: string): RegExpExecArray[] {
  const hits = [];
  let triedFrom = text.length;
  for (let [word, reach] of sightings) {
    for (let at = Math.min(word, triedFrom - 1); at >= 0; at--) {
      if (text.charCodeAt(at) === SPACE && --reach < 0) break;
      pattern.lastIndex = triedFrom = at;
      const hit = pattern.exec(text);
      if (hit) hits.push(hit);
    }
  }
  return hits;
}

/** As in one pattern, the leftmost match wins, then the earliest branch, and matches do not overlap. */
function leftmost(hits: RegExpExecArray[]): RegExpExecArray[] {
  const kept: RegExpExecArray[] = [];
  for (const hit of hits.sort((a, b) => a.index - b.index)) {
    const last = kept.at(-1);
    if (!last || hit.index >= last.index + last[0].length) kept.push(hit);
  }
  return kept;
}

/** Gives, for a core rule's number, a search that finds what `matchAll` would. */
export function searchesBy(cues: Cues) {
  const sight = sighter(cues);
  return (rule: number, source: string, flags: string): ((text: string) => RegExpExecArray[]) => {
    const { first, end, uncued } = cues.rules[rule]!;
    const anywhere = uncued && new RegExp(uncued, `g${flags}`);
    const compiled: RegExp[] = [];
    const compile = (branch: number) => new RegExp(piecesOf(source, numbers(cues.branches[branch]!)), `y${flags}`);
    return (text) => {
      const sightings = first < end ? sight(text).slice(first, end) : [];
      const hits = sightings.flatMap((seen, at) => matchesNear((compiled[at] ??= compile(first + at)), seen, text));
      return leftmost(anywhere ? [...hits, ...text.matchAll(anywhere)] : hits);
    };
  };
}
