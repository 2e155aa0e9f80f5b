// The program that a module's worker process runs; pool-worker.ts describes its lines. It is embedded as text
// (`npm run generate workers`), so it may import nothing of ours.
import { AsyncLocalStorage } from "node:async_hooks";
import { readSync, writeSync } from "node:fs";
import { inspect } from "node:util";

const { url, name } = JSON.parse(process.env.VALIDIA_WORKER!) as { url: string; name: string };
delete process.env.VALIDIA_WORKER;
delete process.env.BUN_BE_BUN;

// Node would queue a flood in memory, unseen, and lose the last words before an exit.
if (!process.versions.bun)
  for (const stream of [process.stdout, process.stderr]) (stream as any)._handle?.setBlocking?.(true);

function blocking(transfer: () => number): number {
  for (;;) {
    try {
      return transfer();
    } catch (error) {
      const { code } = error as { code?: string };
      if (code !== "EAGAIN" && code !== "EINTR") process.exit(1);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 1);
    }
  }
}

function send(line: string): void {
  const bytes = Buffer.from(`${line}\n`);
  for (let at = 0; at < bytes.length;) at += blocking(() => writeSync(4, bytes, at));
}

const buffer = Buffer.alloc(65_536);
function receive(): unknown[][] {
  const chunks: Buffer[] = [];
  do {
    const size = blocking(() => readSync(3, buffer, 0, buffer.length, null));
    if (!size) return [];
    chunks.push(Buffer.from(buffer.subarray(0, size)));
  } while (chunks.at(-1)!.at(-1) !== 10);
  const text = Buffer.concat(chunks).toString();
  if (!/[:,[]-?\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context?: { source?: string }) =>
    /^-?\d+$/.test(context?.source ?? "") && !Number.isSafeInteger(value) ? BigInt(context!.source!) : value,
  );
}

/** Values that JSON would refuse, or would quietly turn into `{}` or `null`. */
function plain(_: string, value: unknown): unknown {
  if (typeof value === "bigint")
    return (JSON as { rawJSON?(text: string): unknown }).rawJSON?.(`${value}`) ?? `${value}`;
  if (typeof value === "number") return Number.isFinite(value) ? value : `${value}`;
  if (value instanceof Error) return `${value}`;
  if (value instanceof Promise) throw new TypeError("its result holds a Promise; await it");
  return value instanceof Map ? Object.fromEntries(value) : value instanceof Set ? [...value] : value;
}

/** An error, and the nearest place in the user's code. */
function describe(error: unknown): string {
  const { message, stack, errors, position, cause } = Object(error);
  if (typeof message !== "string") return inspect(error);
  if (errors?.[0]?.position) return describe(errors[0]);
  const frames = `${stack}`.match(/[^\s(/\\]+\.[cm]?[jt]sx?:\d+(?=:\d+\)?$)/m);
  const place = position?.line > 0 ? `${position.file.split(/[/\\]/).at(-1)}:${position.line}` : frames?.[0];
  return `${(error as Error).name}: ${message}${cause?.message ? `: ${cause.message}` : ""}${place ? ` (${place})` : ""}`;
}

async function load(): Promise<(...args: unknown[]) => unknown> {
  const module = await import(url);
  // Node sees only some of a CommonJS module's exports by name.
  const exports = { ...(typeof module.default === "object" && module.default), ...module };
  if (Object.hasOwn(exports, name) && typeof exports[name] === "function") return exports[name];
  const known = Object.keys(exports).filter((key) => typeof exports[key] === "function");
  throw `it exports no function named '${name}'; ${known.length ? `it has: ${known.join(", ")}` : "export one"}`;
}

/** A streamed answer is its pieces joined. */
async function whole(value: unknown): Promise<unknown> {
  if (value instanceof Error) throw value;
  if (value instanceof Response) throw new TypeError("it returned a Response; return its text() or json()");
  if (value instanceof Uint8Array) return new TextDecoder("utf-8", { fatal: true }).decode(value);
  if (typeof value !== "object" || !value) return value;
  if (!(Symbol.asyncIterator in value || (Symbol.iterator in value && "next" in value))) return value;
  const pieces: unknown[] = [];
  for await (const piece of value as AsyncIterable<unknown>) pieces.push(piece);
  if (pieces.every((piece) => piece instanceof Uint8Array)) return whole(Buffer.concat(pieces));
  return pieces.every((piece) => typeof piece === "string") ? pieces.join("") : pieces;
}

// What a finished job left behind may throw during a later one, which is not to blame.
const owner = new AsyncLocalStorage<unknown>();
let current: unknown;
function crash(error: unknown): void {
  if ((owner.getStore() ?? current) !== current) return;
  writeSync(2, `${describe(error)}\n`);
  process.exit(1);
}
process.on("uncaughtException", crash).on("unhandledRejection", crash);
// A promise that never settles is a hang, and should not look like a clean exit.
setInterval(() => {}, 60_000);

const run = await load().catch((error) => {
  const cure =
    error?.code === "ERR_UNKNOWN_FILE_EXTENSION"
      ? "; TypeScript needs Node 22.18 or the validia binary"
      : `${error?.message}`.startsWith("Cannot find package")
        ? "; install the project's packages, as with npm install"
        : "";
  send(JSON.stringify({ error: typeof error === "string" ? error : describe(error) + cure }));
  process.exit(1);
});
send('{"ready":true}');
for (let jobs = receive(); jobs.length; jobs = receive()) {
  const received = performance.now();
  for (const args of jobs) {
    const started = performance.now();
    if (args !== jobs[0] && started - received > 5) {
      send('{"skip":true}');
      break;
    }
    try {
      const value = await owner.run((current = args), async () => whole(await run(...args)));
      send(JSON.stringify({ value, ms: Math.round((performance.now() - started) * 1000) / 1000 }, plain));
    } catch (error) {
      send(JSON.stringify({ error: `threw ${describe(error)}` }));
    }
  }
}
process.exit(0);
