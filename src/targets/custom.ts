import * as z from "zod";
import { hashText } from "../lib/hash.ts";
import { secretsIn } from "../lib/redact.ts";
import { DEFAULT_TIMEOUT_S, timeoutOf } from "./agent.ts";
import { callInProcess } from "./in-process.ts";
import type { BuiltInKind, TargetKind } from "./types.ts";

/** Options as text, functions included. */
const sourceOf = (options: unknown): string =>
  JSON.stringify(options, (_, value) =>
    typeof value === "function" || typeof value === "bigint" ? `${value}` : value,
  );

/** A user's own kind, held to the rules of ours: its answers are read like a function's, and have a time limit. */
export function customKind(kind: TargetKind<any, unknown>): BuiltInKind {
  return {
    schema: kind.schema ?? z.any(),
    async create(options, context) {
      const parts = await kind.create(options, context);
      return {
        reports_calls: true,
        // Only a hash is stored, as options may hold a key.
        identity: { custom: hashText(`${kind.create}${sourceOf(options)}`) },
        ...parts,
        secrets: [...secretsIn(context.config.env), ...(parts.secrets ?? [])],
        call: (request) =>
          callInProcess(context.name, request, timeoutOf(request, DEFAULT_TIMEOUT_S), (signal) =>
            parts.call({ ...request, signal }),
          ),
      };
    },
  };
}
