import type { ModelPrice } from "@pydantic/genai-prices";
import type { Settings } from "../../config/schema.ts";
import type { Usage } from "../../core/reply.ts";
import type { Target } from "../types.ts";
import { PROVIDERS } from "./providers.ts";

/** Some rates change with the time of day, so they are looked up again this often. */
const FRESH_MS = 60_000;

/** The library takes as long over one price as a call to a local server does, so it gives the rates and we multiply. */
function dollars(rates: ModelPrice, usage: Usage): number | undefined {
  const {
    input_tokens: input,
    output_tokens: output,
    cache_read_tokens: read = 0,
    cache_write_tokens: written = 0,
  } = usage;
  if (input === undefined || output === undefined) return undefined;
  const rate = (given: ModelPrice[string] = 0) =>
    typeof given === "number" ? given : (given.tiers.findLast(({ start }) => input > start)?.price ?? given.base);
  const { cache_write_1h_tokens: hour = 0, reasoning_tokens: thought = 0 } = usage;
  const write = rates.cache_write_mtok ?? rates.input_mtok;
  const perMillion =
    Math.max(0, input - read - written) * rate(rates.input_mtok) +
    read * rate(rates.cache_read_mtok ?? rates.input_mtok) +
    (written - hour) * rate(write) +
    hour * rate(rates.cache_write_1h_mtok ?? write) +
    (output - thought) * rate(rates.output_mtok) +
    thought * rate(rates.output_reasoning_mtok ?? rates.output_mtok);
  return perMillion / 1e6 + rate(rates.requests_kcount) / 1000;
}

/** Prices from `[prices]`, else from the library. A local model costs nothing, and an unknown price is never zero. */
export function createPricer(
  provider: string,
  model: string,
  prices: Settings["prices"],
): NonNullable<Target["price"]> {
  const known = PROVIDERS.get(provider);
  const name = [`${provider}:${model}`, model].find((name) => Object.hasOwn(prices, name));
  const set = name === undefined ? undefined : prices[name]!;
  if (!set && (!known || known.local)) return async () => (known ? 0 : undefined);

  let rates: ModelPrice | undefined = set && {
    input_mtok: set.input,
    output_mtok: set.output,
    cache_read_mtok: set.cache_read,
    cache_write_mtok: set.cache_write,
  };
  let staleAt = set ? Infinity : 0;
  return async (usage, options) => {
    if (Date.now() > staleAt) {
      const { calcPrice } = await import("@pydantic/genai-prices");
      rates = calcPrice({}, model, { providerId: known!.priced_as ?? provider })?.model_price;
      staleAt = Date.now() + FRESH_MS;
    }
    const price = rates && dollars(rates, usage);
    return price && options?.batch ? price / 2 : price;
  };
}
