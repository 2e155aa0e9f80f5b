// What the targets that run a user's program share.
import { hash } from "node:crypto";
import * as z from "zod";
import { displayPath, kindAt, readBytes } from "../base/files.ts";
import { hashOf } from "../base/hash.ts";
import { type Table, toJson } from "../base/json.ts";
import type { Pool } from "../base/pool.ts";
import type { Reply } from "../suite/reply.ts";
import { CallError, type PlanLine, type Request, type Target } from "./types.ts";

export const timeoutKey = z.number().positive().default(300).describe("Seconds allowed for one trial");

export const timeoutOf = (request: Request, timeout_s: number): number => (request.case.timeout_s ?? timeout_s) * 1000;

/** A hash of those files that exist. One too large to read counts by its name. */
export function hashFiles(files: string[]): string {
  return hashOf(
    files
      .filter((file) => kindAt(file) === "file")
      .map((file) => {
        try {
          return hash("sha256", readBytes(file));
        } catch {
          return file;
        }
      }),
  );
}

export function missingFile(target: string, file: string): string[] {
  return kindAt(file) === "file" ? [] : [`target ${target}: there is no file ${displayPath(file)}; correct the path`];
}

/** The case's own input, unless a conversation or a template has moved on from it. */
export function inputOf({ messages, case: { input } }: Request): string | Request["messages"] {
  const [first] = messages;
  const lone = messages.length === 1 && first!.role === "user" && typeof first!.content === "string";
  return lone && typeof input === "string" ? (first!.content as string) : messages;
}

/** All that an agent is told beside its input. It never sees checks or expected answers. */
export function contextOf({ case: { id, metadata }, rep, system, messages, tools, workspace, schema }: Request): Table {
  return { id, rep, prompt: system, messages, tools, metadata, workspace, schema };
}

const MOST_IDLE_POOLS = 4;

/** The `plan`, `call` and `close` of a target that runs in workers. */
export function inWorkers(options: {
  label: string;
  timeout_s: number;
  plan: PlanLine[];
  pool(env?: Record<string, string>): Pool;
  job(request: Request): unknown;
  reply(value: unknown): Reply;
}): Pick<Target, "plan" | "call" | "close"> {
  // Code may read a variable as it is imported, so each set of variables has workers of its own.
  const pools = new Map<string, { pool: Pool; busy: number }>();
  const closing: Promise<void>[] = [];
  function poolFor(env: Record<string, string> = {}): { pool: Pool; busy: number } {
    const key = JSON.stringify(env);
    if (pools.has(key)) return pools.get(key)!;
    for (const [other, { pool }] of [...pools]
      .filter(([name, { busy }]) => !busy && name !== "{}")
      .slice(0, -MOST_IDLE_POOLS)) {
      pools.delete(other);
      closing.push(pool.close());
    }
    return pools.set(key, { pool: options.pool(env), busy: 0 }).get(key)!;
  }

  return {
    plan: (request) => [
      ...options.plan,
      ["timeout", `${options.timeout_s} s`],
      ...(request ? [["given", toJson(options.job(request))] as PlanLine] : []),
    ],
    async call(request) {
      const entry = poolFor(request.case.env);
      entry.busy++;
      const limits = { timeout_ms: timeoutOf(request, options.timeout_s), signal: request.signal };
      const answer = await entry.pool.call(options.job(request), limits);
      entry.busy--;
      if (answer.fault !== undefined) {
        const remedy = answer.fatal && entry === pools.get("{}") ? "stop" : "error";
        throw new CallError(answer.timed_out ? "timeout" : "agent", remedy, `${options.label} ${answer.fault}`);
      }
      const reply = options.reply(answer.value);
      // Starting a worker and waiting for one are not the agent's time.
      reply.elapsed ??= answer.elapsed;
      return reply;
    },
    async close() {
      await Promise.all([...closing.splice(0), ...[...pools.values()].map(({ pool }) => pool.close())]);
      pools.clear();
    },
  };
}
