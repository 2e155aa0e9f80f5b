/** Text that each kind of report, or a terminal, would act on if it were not escaped. */
export const HOSTILE: string[] = [
  "</script><script>window.ran = 1</script><!--<script>",
  '"><img src=x onerror="window.ran = 1"></style></textarea></details>',
  "]]></failure></testcase>&amp;&#0;",
  "nul\0 bell\x07 form\f del\x7f c1\x9b \uffff \u202eflip",
  "lone \ud800 and \udc00 halves, and a whole 😀",
  "\x1b[31mred\x1b]8;;file:///x\x07link\x1b[2J\rover",
  "`` | a \\| b\n\n# heading\n![i](x.png) [l](x) @someone #1 <b>bold</b> **strong** $x$ `",
  "=1+1",
  "+1+1",
  "-1+1",
  "@SUM(1)",
  ' \t=1+1\n"quoted", semi;colon',
  "01234",
  "100%25\n::error::forged\r::add-mask::x",
];

const AGENT = '[targets.agent]\nmodule = "agent.mjs::agent"\n';

/** A project whose case `h<i>` gets HOSTILE[i] in its reply, span and tool call. One more case errors with them all. */
export function hostileProject(): Record<string, string> {
  const cases = HOSTILE.map((_, at) => `[[cases]]\nid = "h${at}"\ninput = "${at}"\n`);
  const tag = JSON.stringify(`<b>"|\`,:%]]>`);
  return {
    "validia.toml": AGENT,
    "suite.toml": `target = "agent"\n[[checks]]\nequals = "right"\n${cases.join("")}[[cases]]\nid = "throws"\ninput = "all"\ntags = [${tag}]\n`,
    "agent.mjs": `const all = ${JSON.stringify(HOSTILE)};
export function agent(input) {
  if (input === "all") throw new Error(all.join(" "));
  const text = all[input];
  const spans = [{ name: text, start: 0, end: 5, output: text }];
  return { text, served_model: text, tool_calls: [{ name: "find", args: { text } }], spans, elapsed: 5 };
}`,
  };
}

/** A project of many cases, a tenth of which fail, whose agent gives three spans and a reply of about this length. */
export function largeProject(cases: number, length: number): Record<string, string> {
  const rows = Array.from({ length: cases }, (_, at) => `case-${at},Where is order ${at}?,team-${at % 8}\n`);
  return {
    "validia.toml": AGENT,
    "suite.toml": 'target = "agent"\ndataset = "cases.csv"\n[[checks]]\ncontains = "shipped"\n',
    "cases.csv": `id,input,tags\n${rows.join("")}`,
    "agent.mjs": `export function agent(input) {
  const order = Number(/\\d+/.exec(input)[0]);
  const text = \`Parcel \${order}x is \${order % 10 ? "shipped" : "lost"}. \`.padEnd(${length}, "Thank you for waiting. ");
  const lookup = { name: "lookup", kind: "tool", start: 40, end: 60, input: { order }, output: { found: true } };
  const spans = [{ name: "llm", kind: "llm", start: 0, end: 40 }, lookup, { name: "llm", kind: "llm", start: 60, end: 100 }];
  return { text, spans, elapsed: 100 + ((order * 7919) % 900) };
}`,
  };
}
