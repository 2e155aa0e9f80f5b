import { isTable, type Table } from "../../base/json.ts";
import { quote } from "../../base/text.ts";
import { PROVIDERS } from "../../targets/model/providers.ts";
import {
  at,
  dataOf,
  entriesOf,
  type Found,
  isReference,
  loadValue,
  numberOf,
  placeOf,
  refuse,
  textOf,
} from "./found.ts";
import { attempt, hasNull, type Job } from "./job.ts";
import { leaveKey, mapTexts, settled, variableName, withEnv, withoutKey } from "./keys.ts";

const ALIASES: Record<string, string> = { azureopenai: "azure", palm: "google" };

/** Services that speak OpenAI's chat API, and that are not built in. */
const HOSTS: Record<string, [base_url: string, api_key_env: string]> = {
  togetherai: ["https://api.together.xyz/v1", "TOGETHER_API_KEY"],
  cerebras: ["https://api.cerebras.ai/v1", "CEREBRAS_API_KEY"],
};

/** Sent as they are, on every wire but Gemini's. */
const PARAMS =
  "top_p top_k stop stop_sequences seed frequency_penalty presence_penalty response_format tools tool_choice parallel_tool_calls thinking reasoning service_tier metadata user store logit_bias".split(
    " ",
  );
const CAPS = ["max_tokens", "max_completion_tokens", "max_output_tokens", "maxOutputTokens", "num_predict"];
const GENERATION = ["topP", "topK", "stopSequences"];
/** These change nothing that is sent or graded here. */
const IDLE = [
  "showThinking",
  "omitDefaults",
  "stream",
  "maxRetries",
  "apiKeyRequired",
  "cost",
  "inputCost",
  "outputCost",
];

export function headersOf(given: Found, owner: string, job: Job): Table | undefined {
  const pairs = entriesOf(given).map(([name, item]) => [name, withoutKey(name, textOf(item) ?? "", owner, item, job)]);
  return pairs.length ? Object.fromEntries(pairs) : undefined;
}

/** A `[targets.NAME]` table for an id such as `openai:chat:gpt-4o`. */
export async function modelTarget(id: string, config: Found, name: string, from: Found, job: Job): Promise<Table> {
  const [, vendor = "", api, model] =
    /^([^:]+):(?:(chat|responses|messages|completion|embeddings?|image|video|assistant|realtime|moderation|transcription|agents|codex[\w-]*|live):)?(.+)$/.exec(
      settled(id, from, job),
    ) ?? [];
  const provider = Object.hasOwn(ALIASES, vendor) ? ALIASES[vendor]! : vendor;
  const host = Object.hasOwn(HOSTS, provider) ? HOSTS[provider] : undefined;
  const chats = !api || /^(chat|responses|messages)$/.test(api) || (api === "completion" && provider === "ollama");
  if (!(PROVIDERS.has(provider) || host) || !chats || /^(claude-agent-sdk|claude-code|codex)/.test(model!)) {
    refuse(
      from,
      `the provider ${quote(id.replace(/:\w+:\/\/.*/, ""))} is not carried over; put it behind a url, a command or a module target`,
    );
  }
  const usual = PROVIDERS.get(provider)?.wire;
  const wire = api === "responses" ? api : usual === "responses" || !usual ? "chat" : usual;
  const address = [`${variableName(provider)}_API_BASE_URL`, `${variableName(provider)}_BASE_URL`].find(
    (key) => job.env[key],
  );
  if (address) job.used.add(address);
  const target: Table = {
    model: `${provider}:${model}`,
    wire: wire === usual ? undefined : wire,
    base_url: address ? job.env[address] : host?.[0],
    api_key_env: host?.[1],
  };
  const params: Table = {};
  const generation = (): Table => (params.generationConfig ??= {}) as Table;

  function data(item: Found): unknown {
    const loaded = mapTexts(dataOf(item), (text) => (isReference(text) ? loadValue(item, text, job.dir) : text));
    if (hasNull(loaded)) refuse(item, "TOML has no null; leave that value out");
    return mapTexts(loaded, (text, key) => settled(text, item, job, key));
  }

  for (const [key, item] of entriesOf(config)) {
    await attempt(job, () => {
      if (item.value === undefined || IDLE.includes(key) || key === "apiKey") return;
      if (key === "temperature") target.temperature = numberOf(item);
      else if (CAPS.includes(key)) target.max_tokens = numberOf(item);
      else if (key === "reasoning_effort" || key === "effort") target.effort = textOf(item);
      else if (key === "apiKeyEnvar") target.api_key_env = textOf(item);
      else if (key === "apiVersion" && provider === "azure") target.api_version = textOf(item);
      else if (key === "headers") target.extra_headers = headersOf(item, name, job);
      else if (key === "apiBaseUrl" || key === "apiHost") return;
      else if (key === "passthrough") Object.assign(params, data(item));
      else if (wire === "gemini" && key === "generationConfig") Object.assign(generation(), data(item));
      else if (wire === "gemini" && GENERATION.includes(key)) generation()[key] = data(item);
      else if (wire === "gemini" ? /^(safetySettings|tools|toolConfig)$/.test(key) : PARAMS.includes(key))
        params[key] = data(item);
      else refuse(item, "this setting is not carried over; if the API takes it, add it to the target's `params`");
    });
  }
  // Not one of the settings that may be skipped: without its address, the cases would go to the vendor.
  const [base, hostname] = [at(config, "apiBaseUrl"), at(config, "apiHost")];
  if (base.value) target.base_url = settled(textOf(base)!, base, job);
  else if (hostname.value)
    target.base_url = `https://${settled(textOf(hostname)!, hostname, job).replace(/^https:\/\//, "")}${provider === "openai" ? "/v1" : ""}`;
  if (provider === "ollama" && target.base_url) target.base_url = String(target.base_url).replace(/(\/v1)?\/?$/, "/v1");

  const key = at(config, "apiKey");
  if (key.value) {
    // The vendor's own variable must not be sent to another address in this key's place.
    const variable = (!target.base_url && PROVIDERS.get(provider)?.key) || variableName(name, "api key");
    const text = withEnv(textOf(key)!, key, job);
    target.api_key_env = /^\$\{env:(\w+)\}$/.exec(text)?.[1] ?? leaveKey(text, variable, key, job);
  }
  const format = params.response_format;
  if (wire === "responses" && isTable(format)) {
    const { json_schema, ...rest } = format;
    Object.assign(params, {
      response_format: undefined,
      text: { format: { name: json_schema && "response", ...rest, ...(json_schema as Table) } },
    });
  }
  if (isTable(format) && format.type === "json_schema") job.features.add("parsed output");
  if (params.tools) job.features.add("tools");
  if (target.temperature === undefined && wire !== "gemini") {
    job.notes.add(
      `${placeOf(from)}: promptfoo sends most models temperature 0 unasked, and validia sends none; set it in validia.toml to match`,
    );
  }
  return { ...target, params: Object.keys(params).length ? params : undefined };
}
