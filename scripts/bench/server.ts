// A minimal chat-completions server, in a process of its own: bun server.ts DELAY_MS. It prints its port.
const delay = Number(process.argv[2] ?? 0);
const head = { id: "chatcmpl-1", created: 1, model: "small" };
const usage = { prompt_tokens: 40, completion_tokens: 1, total_tokens: 41 };
const message = { role: "assistant", content: "urgent" };
const whole = JSON.stringify({
  ...head,
  object: "chat.completion",
  choices: [{ index: 0, message, finish_reason: "stop" }],
  usage,
});
const events = [
  [{ index: 0, delta: message, finish_reason: null }],
  [{ index: 0, delta: {}, finish_reason: "stop" }],
  [],
]
  .map((choices) =>
    JSON.stringify({ ...head, object: "chat.completion.chunk", choices, usage: choices.length ? null : usage }),
  )
  .concat("[DONE]")
  .map((data) => `data: ${data}\n\n`)
  .join("");

let calls = 0;
const server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    if (request.method === "GET") {
      const answered = calls;
      calls = 0;
      return Response.json(answered);
    }
    const streams = (await request.text()).includes('"stream":true');
    calls++;
    if (delay) await Bun.sleep(delay);
    return new Response(streams ? events : whole, {
      headers: { "content-type": streams ? "text/event-stream" : "application/json" },
    });
  },
});
console.log(server.port);
