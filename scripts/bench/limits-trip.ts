// One tool's trip against a server that rations calls: bun limits-trip.ts TRIP_AS_JSON. It prints an Outcome.
import { atOnce, perMinute } from "../../test/support/fake/limits.ts";
import { peerEnv } from "../peers.ts";
import { folderWith, type Job, type Sample, timeOnce } from "./measure.ts";
import { labelProject, startServer } from "./model.ts";
import { PROMPT, ticket } from "./tickets.ts";

export interface Trip {
  tool: "validia" | "promptfoo" | "agentv";
  program: string;
  trials: number;
  at_once?: number;
  per_minute?: number;
  /** Whether a refusal has a Retry-After header. */
  hints: boolean;
}

export interface Outcome {
  sample: Sample;
  answered: number;
  refused: number;
}

const trip: Trip = JSON.parse(process.argv[2]!);
const ration = trip.at_once ? atOnce(trip.at_once) : perMinute(trip.per_minute!);
let [inFlight, answered, refused] = [0, 0, 0];

// The plain server's two replies are fetched once, and then served from behind the limit.
using plain = await startServer();
const [whole, streamed] = await Promise.all(
  ["{}", '{"stream":true}'].map(async (body) => (await fetch(plain.url, { method: "POST", body })).text()),
);
await using server = Bun.serve({
  hostname: "127.0.0.1",
  port: 0,
  async fetch(request) {
    const streams = (await request.text()).includes('"stream":true');
    const wait = ration(performance.now(), inFlight);
    if (wait !== undefined) {
      refused++;
      const error = { message: "Rate limit reached", type: "requests", code: "rate_limit_exceeded" };
      const headers = new Headers(trip.hints ? { "retry-after": String(Math.ceil(wait / 1000)) } : {});
      return Response.json({ error }, { status: 429, headers });
    }
    inFlight++;
    await Bun.sleep(200);
    inFlight--;
    answered++;
    const headers = { "content-type": streams ? "text/event-stream" : "application/json" };
    return new Response(streams ? streamed : whole, { headers });
  },
});

const url = `http://127.0.0.1:${server.port}/v1`;
const tickets = Array.from({ length: trip.trials }, (_, at) => ticket(at));
const assert = [{ type: "equals", value: "urgent" }];
const yaml = (value: unknown): string => JSON.stringify(value, undefined, 2);
const jobs: Record<Trip["tool"], () => Job> = {
  validia: () => ({ command: ["run", "suite.toml", "--fail-under", "100"], cwd: labelProject({ url }, trip.trials) }),
  // A peer that leaves trials unanswered is still timed, and the row says how many.
  promptfoo: () => ({
    command: ["eval", "--no-cache", "--no-table", "--no-progress-bar"],
    codes: [0, 100],
    cwd: folderWith({
      "promptfooconfig.yaml": yaml({
        prompts: [`${PROMPT} {{ticket}}`],
        providers: [{ id: "openai:chat:small", config: { apiBaseUrl: url, apiKey: "none" } }],
        tests: tickets.map((text) => ({ vars: { ticket: text }, assert })),
      }),
    }),
  }),
  agentv: () => ({
    command: ["eval", "tickets.eval.yaml"],
    codes: [0, 1, 2],
    cwd: folderWith({
      ".agentv/targets.yaml": yaml({
        targets: [
          { name: "default", provider: "openai", base_url: url, api_key: "${{ API_KEY }}", model: "${{ MODEL }}" },
        ],
      }),
      "tickets.eval.yaml": yaml({
        tests: tickets.map((text, at) => ({ id: `case-${at}`, input: `${PROMPT} ${text}`, assertions: assert })),
      }),
    }),
  }),
};

const job = jobs[trip.tool]();
const sample = await timeOnce({
  ...job,
  command: [trip.program, ...job.command],
  env: { ...(trip.tool !== "validia" && peerEnv(trip.tool)), API_KEY: "none", MODEL: "small" },
  verify(stdout) {
    if (!answered) throw new Error(`${trip.tool} made no call\n${stdout.slice(-2000)}`);
  },
});
console.log(JSON.stringify({ sample, answered, refused } satisfies Outcome));
