import { expect, test } from "bun:test";
import { join } from "node:path";
import { labelOf } from "../../src/checks/wrapping.ts";
import { checkReply, loadSuite } from "../../src/index.ts";
import { PATH, withSuite } from "../support/one-case.ts";

test("a decimal point is not wrapping", () => {
  expect([".5", "5.", "...5"].map((reply) => labelOf(reply, ["5"]))).toEqual([undefined, "5", "5"]);
});

test("a reason shows a character that cannot be seen", async () => {
  const { reason } = await checkReply(await loadSuite(join(withSuite(), PATH)), "a", "urgnt\u200b");
  expect(reason).toBe("expected 'urgent', got 'urgnt\\u200b'");
});
