// What the workloads' targets answer. It imports nothing, as it is also copied into projects as their module.
export const CUE = "ASAP";

export const labelOf = (input: string): string => (input.includes(CUE) ? "urgent" : "normal");

/** A reply object whose trace looks an order up a few times, and then routes the ticket. */
function agent(input: string, priority: string): object {
  const order = Number(/\d+/.exec(input)![0]);
  const lookups = Array.from({ length: 1 + (order % 3) }, (_, page) => ({
    name: "lookup",
    input: { order, page },
    output: { found: order % 7 > 0 },
  }));
  const llm = { name: "llm", usage: { input_tokens: input.length, output_tokens: 20 } };
  const steps = [llm, ...lookups, { name: "route", input: { priority } }];
  const spans = steps.map((step, at) => ({ ...step, start: at * 20, end: at * 20 + 15 }));
  return { text: JSON.stringify({ priority, order, summary: input }), spans, elapsed: 100 + ((order * 7919) % 900) };
}

export const careful = (input: string): object => agent(input, labelOf(input));

/** The other side of a comparison, which misses the cue in long tickets. */
export const careless = (input: string): object => agent(input, labelOf(input.slice(0, 200)));

/** For Timbal's files, which pass a table. */
export const fromParams = ({ prompt }: { prompt: string }): object => careful(prompt);
