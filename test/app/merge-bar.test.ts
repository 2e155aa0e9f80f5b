import { expect, test } from "bun:test";
import { startFake } from "../support/fake.ts";
import { labelSuite, projectOn } from "../support/suites.ts";

test("a merge's --fail-under 0 replaces the shards' bar", async () => {
  using fake = startFake({ reply: () => "neither" });
  const { run, cli } = projectOn(fake, labelSuite(4));
  for (const part of ["1/2", "2/2"]) await run("--shard", part, "-o", "shards", "--fail-under", "50");
  expect((await cli("merge", "shards")).code).toBe(1);
  expect((await cli("merge", "shards", "--fail-under", "0")).code).toBe(0);
});
