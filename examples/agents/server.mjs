import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { agent } from "./agent.mjs";

const server = createServer(async (request, response) => {
  const { message = "" } = await json(request).catch(() => ({}));
  response.setHeader("content-type", "application/json");
  response.end(JSON.stringify({ reply: agent(message) }));
});
server.listen(process.env.PORT ?? 8787, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
