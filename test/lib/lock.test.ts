import { describe, expect, test } from "bun:test";
import { readdirSync, readFileSync, renameSync, utimesSync, writeFileSync } from "node:fs";
import { hostname } from "node:os";
import { join } from "node:path";
import { tryLock } from "../../src/lib/lock.ts";
import { project, ROOT } from "../support/cli.ts";

const claimOf = (dir, pid) => join(dir, `.file.lock.${pid}.${hostname().replace(/[^\w-]/g, "-")}`);

/** Starts a process that claims `file`, under a parent that never reaps it. */
async function startHolder() {
  const dir = project({
    "hold.ts": `import { tryLock } from "${ROOT}/src/lib/lock.ts"; tryLock("file"); console.log(process.pid); await Bun.sleep(60_000);`,
  });
  const parent = Bun.spawn(["sh", "-c", '"$0" hold.ts & exec sleep 60', process.execPath], { cwd: dir });
  const pid = Number(Buffer.from((await parent.stdout.getReader().read()).value).toString());
  function claim() {
    const lock = tryLock(join(dir, "file"));
    lock.release?.();
    return lock.holder ?? "taken";
  }
  const stop = () => (process.kill(pid, "SIGKILL"), parent.kill());
  return { dir, pid, parent, claim, [Symbol.dispose]: stop };
}

describe.skipIf(process.platform !== "linux")("a claim", () => {
  test("holds while its process lives, however long ago it was touched", async () => {
    using holder = await startHolder();
    utimesSync(claimOf(holder.dir, holder.pid), 1000, 1000);
    expect(holder.claim()).toContain(`process ${holder.pid}`);
  });

  test("is cleared when its process is dead but not yet reaped", async () => {
    using holder = await startHolder();
    process.kill(holder.pid, "SIGKILL");
    while (!readFileSync(`/proc/${holder.pid}/stat`, "utf8").includes(") Z")) await Bun.sleep(5);
    expect([holder.claim(), readdirSync(holder.dir)]).toEqual(["taken", ["hold.ts"]]);
  });

  test("is cleared when its id has passed to another process", async () => {
    using holder = await startHolder();
    renameSync(claimOf(holder.dir, holder.pid), claimOf(holder.dir, process.ppid));
    expect(holder.claim()).toBe("taken");
  });

  test("that names no start time holds only if its process is older than it", () => {
    const dir = project();
    writeFileSync(claimOf(dir, process.ppid), "");
    expect(tryLock(join(dir, "file"))).toHaveProperty("holder");
    utimesSync(claimOf(dir, process.ppid), 1000, 1000);
    tryLock(join(dir, "file")).release();
    expect(readdirSync(dir)).toEqual([]);
  });
});
