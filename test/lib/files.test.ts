import { expect, test } from "bun:test";
import { unwritable } from "../../src/lib/files.ts";
import { project, validia } from "../support/cli.ts";

test("a place that cannot be written is named, with the cure", async () => {
  const { code, stderr } = await validia(["init", "--evals", "notes"], { cwd: project({ notes: "" }) });
  expect([code, stderr]).toEqual([2, expect.stringMatching(/notes.*cannot be written: a file stands where/)]);
  expect(unwritable({ code: "EACCES" }, "suite.toml").message).toMatch(/^suite.toml: .*make it writable/);
});

test("a run that cannot be written says how to put it elsewhere", async () => {
  const cwd = project({ ".validia": "" });
  await validia(["init", "--demo"], { cwd });
  expect(await validia(["run", "evals/demo"], { cwd })).toMatchObject({
    code: 2,
    stderr: expect.stringMatching(/\.validia\/runs: cannot be written: .*; choose another folder with -o\n$/),
  });
  for (const code of ["ENOENT", "ELOOP", "EIO"]) {
    const refusal = Object.assign(new Error("refused"), { code });
    expect(unwritable(refusal, "out").message).toMatch(/^out: cannot be written: .+; (choose|mend) /);
  }
});
