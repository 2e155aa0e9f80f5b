import { SpecError } from "../base/problems.ts";
import type { Plan } from "./plan.ts";
import type { Session } from "./session.ts";
import type { Workspaces } from "./trial.ts";

export async function openWorkspaces(_plan: Plan, _session: Session): Promise<Workspaces> {
  throw new SpecError("workspaces are not built yet");
}
