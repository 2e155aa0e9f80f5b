// Token counts under our names, from any vendor's or framework's.
import * as z from "zod";
import { isTable, type Table, valueAt } from "../lib/json.ts";

/** Anthropic and Bedrock leave these out of their input count. */
const READ_APART = ["cache_read_input_tokens", "cacheReadInputTokens"];
const WRITTEN_APART = ["cache_creation_input_tokens", "cacheCreationInputTokens", "cacheWriteInputTokens"];
const APART = [...READ_APART, ...WRITTEN_APART];
const RENAMED = ["prompt_tokens", "completion_tokens", ...APART];

const SPELLINGS = Object.entries({
  input_tokens: ["prompt_tokens", "inputTokens", "promptTokens"],
  output_tokens: ["completion_tokens", "outputTokens", "completionTokens"],
  cache_read_tokens: [
    ...READ_APART,
    "cachedInputTokens",
    "cachedContentTokenCount",
    "cached_content_token_count",
    "prompt_tokens_details.cached_tokens",
    "input_tokens_details.cached_tokens",
    "input_token_details.cache_read",
    "inputTokenDetails.cacheReadTokens",
  ],
  cache_write_tokens: [...WRITTEN_APART, "input_token_details.cache_creation", "inputTokenDetails.cacheWriteTokens"],
  reasoning_tokens: [
    "reasoningTokens",
    "thoughtsTokenCount",
    "thoughts_token_count",
    "completion_tokens_details.reasoning_tokens",
    "output_tokens_details.reasoning_tokens",
    "output_token_details.reasoning",
    "outputTokenDetails.reasoningTokens",
    "details.reasoning_tokens",
    "details.thoughts_tokens",
    "output_reasoning_tokens",
  ],
}).map(([count, paths]) => ({ count, paths: paths.map((path) => path.split(".")) }));

function renamed(given: unknown): unknown {
  if (!isTable(given)) return given;
  // Vendors put tiers and tables beside the counts; only a count of tokens has to be a number.
  const isCount = ([key, value]: [string, unknown]) =>
    value != null && !RENAMED.includes(key) && (typeof value === "number" || key.endsWith("_tokens"));
  const counts: Table = Object.fromEntries(Object.entries(given).filter(isCount));
  for (const { count, paths } of SPELLINGS) {
    const found = counts[count] ?? paths.map((path) => valueAt(given, path)).find((value) => value != null);
    if (found !== undefined) counts[count] = found;
  }
  if (typeof counts.input_tokens === "number")
    counts.input_tokens = APART.reduce((sum, key) => sum + Number(given[key] ?? 0), counts.input_tokens);
  return counts;
}

export const usageSchema = z.preprocess(renamed, z.record(z.string(), z.number().min(0)));
