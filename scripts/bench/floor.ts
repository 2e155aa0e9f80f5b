// The least that a piece of work could cost: floor.js FLOOR_AS_JSON. It is bundled, and runs on Bun, Node and Deno.

/** The steps, in order. With none, the floor is the runtime's start-up. */
export interface Floor {
  /** Files to read and parse. */
  read?: string[];
  /** Whether all that was read is written out again, as JSON. */
  write?: boolean;
  /** Sends each text of a JSON list to a model, and parses the reply. */
  fetch?: { url: string; prompt: string; inputs: string; atOnce: number };
  /** Runs these commands one after another, so many times. */
  spawn?: { commands: string[][]; times: number; atOnce: number };
}

const floor: Floor = JSON.parse(process.argv[2]!);

async function inLanes(times: number, atOnce: number, work: (at: number) => Promise<void>): Promise<void> {
  let next = 0;
  async function lane(): Promise<void> {
    while (next < times) await work(next++);
  }
  await Promise.all(Array.from({ length: atOnce }, lane));
}

// Bun's own calls are quicker there than the `node:` modules, and a floor must not be slow.
async function readJson(path: string): Promise<string[]> {
  if (process.versions.bun) return Bun.file(path).json();
  return JSON.parse((await import("node:fs")).readFileSync(path, "utf8"));
}

async function exitCodeOf(command: string[]): Promise<unknown> {
  if (process.versions.bun) return Bun.spawn(command, { stdin: Buffer.from("a ticket") }).exited;
  const child = (await import("node:child_process")).spawn(command[0]!, command.slice(1));
  child.stdin.on("error", () => {}).end("a ticket");
  child.stdout.resume();
  return new Promise((resolve) => child.on("close", resolve));
}

for (const path of floor.read ?? []) {
  const parsed = await (await import("./parsers.ts")).PARSERS[path.split(".").at(-1)!]!(path);
  if (floor.write) (await import("node:fs")).appendFileSync("floor.out", JSON.stringify(parsed));
}

if (floor.fetch) {
  const { url, prompt, atOnce } = floor.fetch;
  const inputs = await readJson(floor.fetch.inputs);
  const headers = { "content-type": "application/json", authorization: "Bearer bench" };
  await inLanes(inputs.length, atOnce, async (at) => {
    const messages = [
      { role: "system", content: prompt },
      { role: "user", content: inputs[at] },
    ];
    await (await fetch(url, { method: "POST", headers, body: JSON.stringify({ model: "small", messages }) })).json();
  });
}

if (floor.spawn) {
  const { commands, times, atOnce } = floor.spawn;
  await inLanes(times, atOnce, async () => {
    for (const command of commands) if (await exitCodeOf(command)) throw new Error(`${command.join(" ")} failed`);
  });
}
