// The floor: only sends the requests and parses the replies. bun floor.ts URL CASES AT_ONCE
import { PROMPT, ticket } from "./tickets.ts";

const [url, cases, atOnce] = process.argv.slice(2) as [string, string, string];
let next = 0;
let passed = 0;

async function lane(): Promise<void> {
  while (next < Number(cases)) {
    const messages = [
      { role: "system", content: PROMPT },
      { role: "user", content: ticket(next++) },
    ];
    const headers = { "content-type": "application/json", authorization: "Bearer bench" };
    const response = await fetch(`${url}/chat/completions`, {
      method: "POST",
      headers,
      body: JSON.stringify({ model: "small", messages }),
    });
    const reply = (await response.json()) as { choices: [{ message: { content: string } }] };
    if (reply.choices[0].message.content === "urgent") passed++;
  }
}

await Promise.all(Array.from({ length: Number(atOnce) }, lane));
console.log(passed);
