import { describe, expect, test } from "bun:test";
import { coreDefaults } from "../src/lint/core.ts";
import { findIn } from "../src/lint/match.ts";
import { prepare } from "../src/lint/prose.ts";

describe.each(coreDefaults().map((rule) => [rule.id, rule]))("%s", (_, rule) => {
  const fires = (text) => findIn(rule, prepare(text)).length > 0;

  test("fires on its cases and is quiet on its near misses", () => {
    expect({ missed: rule.fires.filter((text) => !fires(text)), flagged: rule.quiet.filter(fires) }).toEqual({
      missed: [],
      flagged: [],
    });
    expect(Math.min(rule.fires.length, rule.quiet.length)).toBeGreaterThanOrEqual(6);
  });
});
