import type { RunWriter } from "../store/store.ts";
import type { Run } from "../store/types.ts";
import type { Target } from "../targets/types.ts";
import { everyoneIn, type Plan } from "./plan/plan.ts";
import { hashesOf } from "./plan/survey.ts";

/**
 * Gives a function that notes in run.json the project files that agents have loaded since it last ran. It runs before
 * anything that they answered is stored, so that `--resume` can tell whether the answers are still today's agent's.
 */
export function loadedFileRecorder(plan: Plan, { info }: Run, writer: RunWriter): () => void {
  const seen = new Map<Target, number>(everyoneIn(plan).flatMap((target) => (target.files ? [[target, 0]] : [])));
  return () => {
    for (const [target, count] of seen) {
      const files = target.files!();
      if (files.length === count) continue;
      info.loaded = { ...hashesOf(files.slice(count), plan.config.cwd), ...info.loaded };
      writer.saveInfo();
      seen.set(target, files.length);
    }
  };
}
