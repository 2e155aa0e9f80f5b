import * as z from "zod";
import { hashText } from "../lib/hash.ts";
import { isPlain } from "../lib/process/returned.ts";
import { redactedJson, redactor } from "../lib/redact.ts";
import { secretsIn, secretsWithin } from "../lib/secrets.ts";
import { DEFAULT_TIMEOUT_S, timeoutOf } from "./agent.ts";
import { callInProcess } from "./in-process.ts";
import type { BuiltInKind, TargetKind } from "./types.ts";

/** Options as data. A function is its source, and an instance, such as an SDK's client, is the name of its class. */
function asData(value: unknown): unknown {
  if (typeof value === "function" || value instanceof URL) return `${value}`;
  if (typeof value !== "object" || !value) return value;
  if (Array.isArray(value)) return value.map(asData);
  if (!isPlain(value)) return value.constructor.name;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, asData(item)]));
}

/** A user's own kind, held to the rules of ours: its answers are read like a function's, and have a time limit. */
export function customKind(kind: TargetKind<any, unknown>): BuiltInKind {
  return {
    schema: kind.schema ?? z.any(),
    async create(options, context) {
      const parts = await kind.create(options, context);
      const data = asData(options);
      const secrets = [...secretsIn(context.config.env), ...secretsWithin(data), ...(parts.secrets ?? [])];
      return {
        reports_calls: true,
        identity: { custom: hashText(`${kind.create}${redactedJson(data, redactor(secrets)).json}`) },
        ...parts,
        secrets,
        call: (request) =>
          callInProcess(context.name, request, timeoutOf(request, DEFAULT_TIMEOUT_S), (signal) =>
            parts.call({ ...request, signal }),
          ),
      };
    },
  };
}
