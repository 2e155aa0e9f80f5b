// Putting a folder of the user's own back after each trial.
import { mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { displayPath, kindAt } from "../../lib/files.ts";
import { hashOf } from "../../lib/hash.ts";
import { messageOf } from "../../lib/problems.ts";
import { CallError } from "../../targets/types.ts";
import { mirrorer, type Spare } from "./files.ts";
import { type Git, type Head, headOf, restoreHead } from "./git.ts";

export interface Snapshot {
  /** Where the copy waits between trials, to be removed when the run ends. */
  idle: string;
  /** Stops the run if an earlier trial was never undone, unless the user has asked for that now. */
  recover(): Promise<void>;
  /** Saves the folder, does the work, and puts the folder back. */
  around<T>(work: () => Promise<T>): Promise<T>;
}

interface Tools {
  spare: Spare;
  git: Git;
  warn(message: string): void;
}

/** The copy is named `held` only while the folder may differ from it, so finding that name means a trial is not undone. */
export function snapshotOf(folder: string, store: string, { spare, git, warn }: Tools): Snapshot {
  const held = join(store, hashOf(folder));
  const idle = `${held}-${crypto.randomUUID()}`;
  const mirror = mirrorer();
  const restoreFiles = (): void => mirror(join(held, "files"), folder, spare);
  const drop = (path: string): void => rmSync(path, { recursive: true, force: true });
  const stop = (why: string): CallError =>
    new CallError(
      "workspace",
      "stop",
      `${why}. Its files from before the trial are in ${displayPath(join(held, "files"))}. ` +
        `To put them back, which also undoes your own edits since, create the file ${displayPath(join(held, "restore"))} and run again. ` +
        `To keep the folder as it is, delete ${displayPath(held)}`,
    );

  async function restore(): Promise<void> {
    try {
      restoreFiles();
      const head = JSON.parse(readFileSync(join(held, "head.json"), "utf8")) as Head | null;
      const warning = head && (await restoreHead(git, folder, head));
      if (warning) warn(warning);
    } catch (error) {
      throw stop(`${displayPath(folder)} could not be reset (${messageOf(error)})`);
    }
  }

  async function recover(): Promise<void> {
    if (!kindAt(held)) return;
    if (!kindAt(join(held, "restore")))
      throw stop(`${displayPath(folder)} may hold an agent's changes, from a run that was killed or is still going`);
    await restore();
    drop(held);
  }

  async function save(): Promise<Head | undefined> {
    const head = await headOf(git, folder);
    try {
      // The copy holds ignored files too, such as .env.
      mkdirSync(idle, { recursive: true, mode: 0o700 });
      writeFileSync(join(idle, ".gitignore"), "*\n");
      writeFileSync(join(idle, "head.json"), JSON.stringify(head ?? null));
      mirror(folder, join(idle, "files"), spare, true);
      renameSync(idle, held);
    } catch (error) {
      const message = `${displayPath(folder)} cannot be saved for a reset (${messageOf(error)}); use a template`;
      throw new CallError("workspace", "stop", message);
    }
    return head;
  }

  return {
    idle,
    recover,
    async around(work) {
      await recover();
      const head = await save();
      // An interrupted command exits without waiting for a slow hook. git cannot run then, so its part stays to be done.
      function atExit(): void {
        restoreFiles();
        if (!head) renameSync(held, idle);
        drop(idle);
      }
      process.once("exit", atExit);
      try {
        return await work();
      } finally {
        await restore().finally(() => process.off("exit", atExit));
        renameSync(held, idle);
      }
    },
  };
}
