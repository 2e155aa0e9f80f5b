// A ticket classifier that weighs words. It gets some tickets wrong: improve it, and run the suite again.
const CLUES = [
  [/\b(outage|down|crash\w*|fail\w*|50\d)\b/i, 2],
  [/\b(nobody|everyone|every|all)\b/i, 1],
  [/\b(cannot|can't|unable)\b/i, 1],
  [/\b(lost|missing|deleted|vanished)\b/i, 2],
  [/\b(hacked|breach|stolen)\b/i, 3],
  [/\b(urgent|asap|immediately)\b/i, 2],
  [/\b(how do i|where do i|would be)\b/i, -2],
];

export function classify(ticket) {
  const score = CLUES.reduce((sum, [clue, weight]) => sum + (clue.test(ticket) ? weight : 0), 0);
  return score >= 2 ? "urgent" : "normal";
}
