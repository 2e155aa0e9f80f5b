import { join } from "node:path";
import { BINARY, folderWith, type Job } from "./measure.ts";
import { PROMPT, ticket } from "./tickets.ts";

export interface ModelServer extends Disposable {
  /** Its OpenAI-style base URL. */
  url: string;
  /** Throws unless it has answered exactly this many calls since it was last asked. */
  expectCalls(calls: number): Promise<void>;
}

export async function startServer(delay = 0): Promise<ModelServer> {
  const child = Bun.spawn([process.execPath, join(import.meta.dirname, "server.ts"), String(delay)], {
    stdout: "pipe",
  });
  const { value } = await child.stdout.getReader().read();
  const url = `http://127.0.0.1:${Number(Buffer.from(value!).toString())}/v1`;
  return {
    url,
    async expectCalls(calls) {
      const answered = await (await fetch(url)).json();
      if (answered !== calls) throw new Error(`the server answered ${answered} calls, not ${calls}`);
    },
    [Symbol.dispose]: () => child.kill(),
  };
}

/** A project with one label check for each case. */
export function labelProject(server: Pick<ModelServer, "url">, cases: number): string {
  const entries = Array.from(
    { length: cases },
    (_, at) => `[[cases]]\nid = "case-${at}"\ninput = "${ticket(at)}"\nexpected = "urgent"\n`,
  );
  return folderWith({
    "validia.toml": `model = "local:small"\n[providers.local]\nbase_url = "${server.url}"\n`,
    "suite.toml": `prompt = "prompt.md"\n[grade]\ntype = "label"\nlabels = ["urgent", "normal"]\n\n${entries.join("\n")}`,
    "prompt.md": PROMPT,
  });
}

export function ourRun(server: ModelServer, cases: number, atOnce: number, program = [BINARY]): Job {
  return {
    command: [...program, "run", "suite.toml", "-j", String(atOnce), "--fail-under", "100"],
    cwd: labelProject(server, cases),
    verify: () => server.expectCalls(cases),
  };
}

export function bareFetch(server: ModelServer, cases: number, atOnce: number): Job {
  return {
    command: [process.execPath, join(import.meta.dirname, "floor.ts"), server.url, String(cases), String(atOnce)],
    verify: () => server.expectCalls(cases),
  };
}
