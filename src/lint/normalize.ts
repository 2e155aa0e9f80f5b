// Core patterns expect orders to "you", in full words. These edits rewrite shorthand and the third person that way.

/** Replaces the text from `start` to `end`. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

const PLAIN_FORMS: Record<string, string> = {
  // Legal wording.
  shall: "should",
  cease: "stop",
  commence: "start",
  employ: "use",
  utilise: "use",
  utilize: "use",
  furnish: "provide",
  unduly: "overly",
  "prior to": "before",
  "in the event that": "if",
  // Shorthand.
  pls: "please",
  plz: "please",
  thru: "through",
  u: "you",
  ur: "your",
  youre: "you're",
  dont: "don't",
  doesnt: "doesn't",
  didnt: "didn't",
  isnt: "isn't",
  arent: "aren't",
  shouldnt: "shouldn't",
  cant: "can't",
  whats: "what's",
  theres: "there's",
  "w/o": "without",
  bc: "because",
  cuz: "because",
};
const VARIANT = new RegExp(String.raw`\b(?:${Object.keys(PLAIN_FORMS).join("|")})\b(?![-/]|\.\w)`, "gi");

const MODEL_NAME =
  /\b(?:(?:[Tt]h(?:e|is) (?:AI |virtual )?|^)(?:[Aa]ssistant|AI|LLM|(?:[Cc]hat)?[Bb]ot|Agent|Model|(agent|model))|Claude|ChatGPT)\b/gm;
const GIVES_ORDER = /^ (?:shall|must|should|may not|needs to|is (?:not |never )?(?:to|required|expected|forbidden))\b/i;
const IN_DOUBT = /^ (?:is|has|feels|lacks|cannot|can't|does)/;
const VERB =
  /^( (?:always|ALWAYS|never|NEVER|often|also|first|then|[a-z]+ly))? ([a-z]+s\b|doesn't|isn't|will|may|can|would)/;
const IRREGULAR: Record<string, string> = { is: "are", has: "have", was: "were", "isn't": "aren't" };
/** Pronouns that stand for the model. After "follow" or "obey", "its" stands for something else, such as a file. */
const POINTS_TO_MODEL =
  /\b(?:(?<!(?:follow|obey|execute|carry out) )its|itself|it(?= (?:shall|must|should) (?!be )| (?:is|has) (?:un(?:sure|certain)|in doubt|done|finished)))\b/gi;
const SECOND_PERSON: Record<string, string> = { its: "your", itself: "yourself", it: "you" };

/** The form of a verb that goes with "you". */
function secondPerson(verb: string): string {
  if (Object.hasOwn(IRREGULAR, verb)) return IRREGULAR[verb]!;
  return verb.replace(/ies$/, "y").replace(/(?<=ss|[cs]h|[xo])es(?=$|n't)|(?<!s)s$/, "");
}

/** Replaces the subject from `start` to `end` by "you", and makes its verb agree. */
function addressed(text: string, start: number, end: number): Edit[] {
  const edits = [{ start, end, text: "you" }];
  const [phrase, , verb] = VERB.exec(text.slice(end, end + 40)) ?? [];
  if (verb)
    edits.push({ start: end + phrase!.length - verb.length, end: end + phrase!.length, text: secondPerson(verb) });
  return edits;
}

/** Whether a name such as "the assistant" is the model being given an order, rather than someone being described. */
function isOrdered(before: string, after: string, mayBeHuman: boolean): boolean {
  if (/\b(?:if|when|whenever|where) $/i.test(before)) return IN_DOUBT.test(after);
  if (GIVES_ORDER.test(after)) return true;
  return !mayBeHuman && !/\w $/.test(before) && (VERB.test(after) || after.startsWith("'s "));
}

function thirdPerson(text: string): Edit[] {
  const edits: Edit[] = [];
  let read = 0;
  for (const { 0: name, 1: common, index: start } of text.matchAll(MODEL_NAME)) {
    const end = start + name.length;
    const after = text.slice(end, end + 400);
    if (!isOrdered(text.slice(Math.max(0, start - 10), start), after, !!common)) continue;
    edits.push(...(after.startsWith("'s") ? [{ start, end: end + 2, text: "your" }] : addressed(text, start, end)));
    // Pronouns point to the model to the end of the sentence, and in those that carry on with "It".
    const rest = /^(?:[^.!?\n]|\. It )*/.exec(after)![0];
    for (const { 0: pronoun, index } of rest.matchAll(POINTS_TO_MODEL)) {
      const [from, to] = [end + index, end + index + pronoun.length];
      if (from < read) continue;
      const you = SECOND_PERSON[pronoun.toLowerCase()]!;
      edits.push(...(you === "you" ? addressed(text, from, to) : [{ start: from, end: to, text: you }]));
      read = to;
    }
  }
  return edits;
}

/** The edits, in order. "The Assistant shall check its work" is read as "you should check your work". */
export function normalizingEdits(text: string): Edit[] {
  const spelt = Array.from(text.matchAll(VARIANT), ({ 0: word, index }) => ({
    start: index,
    end: index + word.length,
    text: PLAIN_FORMS[word.toLowerCase()]!,
  }));
  return [...spelt, ...thirdPerson(text)].sort((a, b) => a.start - b.start);
}
