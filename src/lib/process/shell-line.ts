// Lines that users write for a POSIX shell.

const BUILT_IN = /^(echo|printf|test|true|false|exit|exec|read|set|unset|trap|wait|umask|pwd|time|:)$/;

/** A line as a program and its arguments. Only one that needs a shell gets one. */
export function commandOf(line: string): string[] {
  const words = line.trim().split(/ +/);
  const plain = words.every((word) => /^[\w@%+:,./-][\w@%+:,./=-]*$/.test(word));
  return plain && !words[0]!.includes("=") && !BUILT_IN.test(words[0]!) ? words : ["sh", "-c", line];
}

/** The programs that a line will surely look for on PATH. It stops at whatever could change or avoid that. */
export function programsIn(line: string): string[] {
  const bare = line.replace(/\\[^]|'[^']*'|"(?:[^"\\]|\\[^])*"/g, "''").replace(/(^|\s)#.*/g, "");
  const [sure] = bare.split(
    /\|\||<<|[(`]|\bPATH=|(?:^|[\n;&|])\s*(?:if|for|while|until|case|source|\.|eval|export|alias|command|function|exit)\s/,
  );
  return sure!
    .split(/&&|[;|\n]/)
    .map((part) => /^\s*(?:\w+=\S*\s+)*([\w.+-]+)(?:\s|$)/.exec(part)?.[1] ?? "cd")
    .filter(
      (name) => name !== "cd" && !BUILT_IN.test(name) && !bare.includes(`${name}(`) && !bare.includes(`${name} (`),
    );
}
