import type { Extension } from "../../checks/extensions.ts";

/**
 * `skill_trigger` looks for a skill's folder in what any call was given or returned. Few agents report what their calls
 * return, and AgentV takes that for no sign of the skill.
 */
export const skillChecks: Extension = {
  adapt(check) {
    const isSign = check.transform === "text" && check.on === "output" && /^skills\/.+\/$/.test(`${check.contains}`);
    return isSign ? { ...check, complete: true } : undefined;
  },
};
