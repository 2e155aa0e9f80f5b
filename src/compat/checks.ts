import { registerDialect } from "../checks/dialects.ts";
import { extendChecks } from "../checks/extensions.ts";
import { skillChecks } from "./agentv/skill-checks.ts";
import { timbalChecks } from "./timbal/checks.ts";

extendChecks(timbalChecks);
extendChecks(skillChecks);
registerDialect("agentv-2", async () => (await import("./agentv/script-dialect.ts")).agentv2);
registerDialect("agentv-4", async () => (await import("./agentv/script-dialect.ts")).agentv4);
