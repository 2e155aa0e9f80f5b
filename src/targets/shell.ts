import { mkdtempSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, join, resolve } from "node:path";
import * as z from "zod";
import { displayPath, kindAt, MAX_REPLY_BYTES, readText } from "../base/files.ts";
import type { Table } from "../base/json.ts";
import { messageOf } from "../base/problems.ts";
import { findProgram, FLOODED, runProcess } from "../base/process.ts";
import { redactor, secretsIn } from "../base/redact.ts";
import { programsIn, withVariables } from "../base/shell.ts";
import { clip, collapse, quote } from "../base/text.ts";
import { text } from "../base/validate.ts";
import { inputText, partText } from "../suite/messages.ts";
import type { Reply } from "../suite/reply.ts";
import type { Part } from "../suite/types.ts";
import { hashFiles, timeoutKey } from "./agent.ts";
import { expectSuccess } from "./command.ts";
import { recordsIn, replyFromFile, replyFromRecord } from "./output-file.ts";
import { CallError, defineTarget, type PlanLine, type Request, type Target } from "./types.ts";

const PLACEHOLDERS = ["PROMPT", "PROMPT_FILE", "OUTPUT_FILE", "EVAL_ID", "ATTEMPT", "FILES", "GUIDELINES"];
const PREFIX = "EVAL_CASE_";
const scriptOf = (line: string): string => withVariables(line, PREFIX, (name) => /_FILE$|^ATTEMPT$/.test(name));

const line = text.superRefine((value, context) => {
  try {
    scriptOf(value);
    for (const [, name] of value.matchAll(/(?<!\$)\{([A-Z][A-Z_\d]*)\}/g))
      if (!PLACEHOLDERS.includes(name!))
        throw new Error(`{${name}} is not a placeholder; there are: ${PLACEHOLDERS.join(", ")}`);
  } catch (error) {
    context.addIssue({ code: "custom", message: messageOf(error) });
  }
});

const schema = z.strictObject({
  shell: line
    .refine((value) => value.includes("{OUTPUT_FILE}"), "the command must write its answer to {OUTPUT_FILE}")
    .describe("A line for sh that writes the answer to {OUTPUT_FILE}"),
  cwd: text.optional().describe("The folder it runs in"),
  timeout_s: timeoutKey,
  batch: z.boolean().optional().describe("Run once for all cases; the output is JSONL with an id on each line"),
  files_format: text.optional().describe("How {FILES} spells each file, with {path} and {basename}"),
  guidelines: z.array(text).optional().describe("Globs of the files that go to {GUIDELINES} in place of {FILES}"),
  healthcheck: z
    .strictObject({ shell: line, url: z.url(), cwd: text, timeout_s: z.number().positive() })
    .partial()
    .refine((check) => !check.shell !== !check.url, "a healthcheck needs either a command or a url")
    .optional()
    .describe("Must succeed once, before the first call"),
});

/** A program is told where a file is, not what it holds. */
const pointTo = (part: Part): string => (part.type === "file" ? `<file: path="${part.path}">` : partText(part));
const promptOf = ({ system, messages }: Request): string =>
  inputText(system ? [{ role: "system", content: system }, ...messages] : messages, pointTo).trim();

export default defineTarget({
  schema,
  async create(
    { shell, cwd, timeout_s, batch, files_format = "{path}", guidelines, healthcheck },
    { name, dir: base, config },
  ) {
    const dir = resolve(base, cwd ?? ".");
    const secrets = secretsIn(config.env);
    const shown = redactor(secrets)(shell);
    const label = clip(collapse(shown), 80);
    const sh = findProgram("sh", dir, config.env);
    const isGuideline = guidelines?.length
      ? (await import("picomatch")).default(guidelines, { dot: true })
      : () => false;
    const missing = ["sh", ...programsIn(shell), ...programsIn(healthcheck?.shell ?? "")].filter(
      (each) => !findProgram(each, dir, config.env),
    );
    const scripts = new Map<string, string>();
    let [scratch, calls] = ["", 0];

    async function run(
      given: string,
      values: Record<string, string>,
      folder: string,
      seconds: number,
      signal: AbortSignal,
      more?: Record<string, string>,
    ): Promise<void> {
      if (!scripts.has(given)) scripts.set(given, scriptOf(given));
      const used = Object.entries(values).filter(([key]) => given.includes(`{${key}}`));
      if (used.some(([, value]) => value.includes("\0") || Buffer.byteLength(value) > 130_000))
        throw new CallError("request", "error", "the prompt does not fit on a command line; use {PROMPT_FILE}");
      const env = {
        ...config.env,
        ...more,
        [PREFIX]: "",
        ...Object.fromEntries(used.map(([key, value]) => [PREFIX + key, value])),
      };
      expectSuccess(
        label,
        await runProcess({
          command: [sh!, "-c", scripts.get(given)!],
          cwd: folder,
          env,
          timeout_ms: seconds * 1000,
          signal,
        }),
      );
    }

    /** Runs the command for one request, or for a whole batch, and gives the text of its output file. */
    async function output(request: Request, whole = false): Promise<string> {
      const { case: item, rep, messages, workspace, signal } = request;
      const [PROMPT_FILE, OUTPUT_FILE] = [
        join(scratch, `${++calls}.txt`),
        join(scratch, `${calls}.${whole ? "jsonl" : "json"}`),
      ];
      const PROMPT = whole ? "" : promptOf(request);
      const values: Record<string, string> = {
        PROMPT,
        PROMPT_FILE,
        OUTPUT_FILE,
        EVAL_ID: whole ? "batch" : item.id,
        ATTEMPT: String(rep - 1),
      };
      const parts = whole ? [] : messages.flatMap(({ content }) => (typeof content === "string" ? [] : content));
      const paths = [...new Set(parts.flatMap((part) => (part.type !== "text" && part.path) || []))];
      const filled = shell.replace(/(?<!\$)\{(FILES|GUIDELINES)\}/g, (_, list) =>
        paths
          .flatMap((path, at) => {
            if (isGuideline(displayPath(path, config.cwd)) !== (list === "GUIDELINES")) return [];
            Object.assign(values, { [`PATH_${at}`]: path, [`NAME_${at}`]: basename(path) });
            return files_format.replaceAll("{path}", `{PATH_${at}}`).replaceAll("{basename}", `{NAME_${at}}`);
          })
          .join(" "),
      );
      const inFile = shell.includes("{PROMPT_FILE}");
      if (inFile) writeFileSync(PROMPT_FILE, PROMPT);
      try {
        await run(filled, values, workspace ?? dir, item.timeout_s ?? timeout_s, signal, whole ? undefined : item.env);
        const size = statSync(OUTPUT_FILE, { throwIfNoEntry: false })?.size;
        if (size === undefined)
          throw new CallError("agent", "error", `${label} wrote no {OUTPUT_FILE}; what it prints is not the answer`);
        if (size > MAX_REPLY_BYTES && !whole) throw new CallError("agent", "error", `${label} ${FLOODED}`);
        return readText(OUTPUT_FILE);
      } catch (error) {
        throw error instanceof CallError
          ? error
          : new CallError("parse", "error", `the output of ${label}: ${messageOf(error)}`);
      } finally {
        for (const file of inFile ? [PROMPT_FILE, OUTPUT_FILE] : [OUTPUT_FILE])
          rmSync(file, { force: true, recursive: true });
      }
    }

    async function runBatch(request: Request): Promise<Map<string, Table>> {
      const started = performance.now();
      const written = await output({ ...request, workspace: undefined }, true);
      const elapsed = performance.now() - started;
      try {
        const [records, rows] = [new Map<string, Table>(), recordsIn(written)];
        for (const [record, at] of rows) {
          const id = String(record.id ?? "");
          if (!id || records.has(id)) throw new Error(`line ${at} ${id ? `repeats the id ${quote(id)}` : "has no id"}`);
          records.set(id, { duration_ms: elapsed / rows.length, ...record });
        }
        return records;
      } catch (error) {
        throw new CallError("parse", "error", `the output of ${label}: ${messageOf(error)}`);
      }
    }

    /** One run of the command for each repetition. A broken one stays broken: it is not run again for each case. */
    const batches = new Map<number, Promise<Map<string, Table>>>();
    async function fromBatch(request: Request): Promise<Reply> {
      const { case: item, rep } = request;
      if (item.turns) throw new CallError("request", "error", "a batch cannot hold a live conversation");
      if (!batches.has(rep)) batches.set(rep, runBatch(request));
      const record = (await batches.get(rep)!).get(item.id);
      if (!record)
        throw new CallError("agent", "error", `the output of ${label} has no line with the id ${quote(item.id)}`);
      if (record.error || (record.output ?? record.output_messages ?? record.text) === undefined)
        throw new CallError(
          "agent",
          "error",
          `its line holds ${record.error ? `the error ${quote(record.error)}` : "neither text nor output"}`,
        );
      return replyFromRecord(record);
    }

    const target: Target = {
      name,
      reports_calls: true,
      identity: { shell: shown, cwd, batch, hash: hashFiles(shell.split(/\s+/).map((word) => resolve(dir, word))) },
      secrets,
      problems: [
        ...(kindAt(dir) === "folder" ? [] : [`there is no folder ${quote(cwd)}; correct cwd`]),
        ...missing.map((each) => `${quote(each)} was not found; install it, or correct the command`),
      ].map((problem) => `target ${name}: ${problem}`),
      plan: (request) => [
        ["command", shown],
        ["timeout", `${timeout_s} s`],
        ...(request && !batch ? [["prompt", promptOf(request)] as PlanLine] : []),
      ],
      async open(signal) {
        const { shell: probe, url, cwd: folder, timeout_s: seconds = 30 } = healthcheck ?? {};
        try {
          const blank = Object.fromEntries(PLACEHOLDERS.map((key) => [key, key === "EVAL_ID" ? "healthcheck" : ""]));
          if (probe) await run(probe, blank, folder ? resolve(base, folder) : dir, seconds, signal);
          const response =
            url && (await fetch(url, { signal: AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]) }));
          if (response) await response.body?.cancel();
          if (response && !response.ok) throw new Error(`HTTP ${response.status}`);
        } catch (error) {
          throw new CallError(
            "agent",
            "stop",
            `the healthcheck of ${name} failed: ${messageOf(error).replace(`${label} `, "it ")}`,
          );
        }
        scratch = mkdtempSync(join(tmpdir(), "validia-shell-"));
      },
      call: batch ? fromBatch : async (request) => replyFromFile(await output(request)),
      close: async () => void (scratch && rmSync(scratch, { recursive: true, force: true })),
    };
    if (!batch) return target;
    return {
      ...target,
      always_batch: true,
      async *batch(requests) {
        for (const [index, request] of requests.entries())
          yield { index, result: await fromBatch(request).catch((error: CallError) => error) };
      },
    };
  },
});
