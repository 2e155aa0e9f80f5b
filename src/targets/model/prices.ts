import type { Settings } from "../../settings/schema.ts";
import type { Target } from "../types.ts";
import { PROVIDERS } from "./providers.ts";

export function createPricer(
  provider: string,
  model: string,
  prices: Settings["prices"],
): NonNullable<Target["price"]> {
  const known = PROVIDERS.get(provider);
  const name = [`${provider}:${model}`, model].find((name) => Object.hasOwn(prices, name));
  const set = name === undefined ? undefined : prices[name]!;
  return async (usage, { batch } = {}) => {
    if (!set && known?.local) return 0;
    const { input_tokens, output_tokens, cache_read_tokens: read = 0, cache_write_tokens: written = 0 } = usage;
    if (input_tokens === undefined || output_tokens === undefined) return undefined;
    if (set) {
      const { input, output, cache_read = input, cache_write = input } = set;
      const fresh = Math.max(0, input_tokens - read - written);
      return (fresh * input + read * cache_read + written * cache_write + output_tokens * output) / (batch ? 2e6 : 1e6);
    }
    if (!known) return undefined;
    const { calcPrice } = await import("@pydantic/genai-prices");
    const counts = { input_tokens, output_tokens, cache_read_tokens: read, cache_write_tokens: written };
    const price = calcPrice(counts, model, { providerId: known.priced_as ?? provider })?.total_price;
    return price && batch ? price / 2 : price;
  };
}
