// Markup that a reader never sees. Spans are bounded, so that marks which nothing closes take linear time.

const JSON_START = /^\s*"|[[{]\s*"/;
const JSON_ESCAPE = /\\(?:u[\da-fA-F]{4}|["\\/bfnrt])/g;
const LINK = /\[([^[\]]{1,500})\](?:\((?:[^()\n]|\([^()\n]*\)){0,2000}\)|\[[a-z\d -]{0,50}\])/gi;

/** Marks inside a word or between digits are not emphasis: `snake_case_name`, `2*3*4`, `2**3`. */
const EMPHASIS = [
  /(?<![\\\d])\*\*(?=\S)([^]{1,1000}?)(?<=[^\s\\])\*\*/g,
  /(?<![\\\w])__(?=\S)([^]{1,1000}?)(?<=[^\s\\])__(?![a-z\d])/gi,
  /(?<![\\\w])\*(?=\S)([^*]{1,1000})(?<=[^\s\\])\*/g,
  /(?<![\\\w])_(?=\S)([^]{1,1000}?)(?<=[^\s\\])_(?!\w)/g,
  /(?<![\\`])`([^`\n]{1,1000})`/g,
];

/** A text without JSON's escapes, and without Markdown's links, emphasis, code marks and escapes. */
export function withoutMarkup(text: string): string {
  if (!/[\\*_`[]/.test(text)) return text;
  const decoded = JSON_START.test(text) ? text.replace(JSON_ESCAPE, (escape) => JSON.parse(`"${escape}"`)) : text;
  const bare = [LINK, ...EMPHASIS].reduce((sofar, marks) => sofar.replace(marks, "$1"), decoded);
  return bare.replace(/\\([!-/:-@[-`{-~])/g, "$1");
}
