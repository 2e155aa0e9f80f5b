/** The same agent with no Python. A runnable is given the eval's `params`. */
export function agent({ prompt }: { prompt: string }) {
  const order_id = /\d+/.exec(prompt)?.[0];
  return {
    text: `Order ${order_id} has shipped.`,
    spans: [
      { name: "llm", usage: { input_tokens: 40, output_tokens: 12 } },
      { name: "lookup_order", input: { order_id }, output: { order_id, status: "shipped" } },
      { name: "llm", usage: { input_tokens: 70, output_tokens: 8 } },
    ],
  };
}
