import type { Config } from "./schema.ts";

/**
 * The bar of a suite or a run that may have its own, and whether the command gave it. A flag or a variable outranks its
 * own, a profile or --config may raise it, and other settings only stand in.
 */
export function barOver(own: number | undefined, config: Config): { fail_under?: number; given: boolean } {
  const [set, chosen] = [config.settings.run.fail_under, config.chosen_bar];
  if (config.overridden("run.fail_under")) return { fail_under: set, given: true };
  const given = chosen !== undefined && chosen >= (own ?? set ?? 0);
  return { fail_under: given ? chosen : (own ?? set), given };
}
