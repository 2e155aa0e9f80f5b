import { buildPack, type RuleOptions, type RulePack } from "./pack.ts";
import { applyProject } from "./project-read.ts";

/** The core's rules as one model reads them, with the changes that a project's folder makes. */
export const loadRules = (options?: RuleOptions): RulePack => buildPack(options, applyProject);
