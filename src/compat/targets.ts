import { registerTarget } from "../targets/kinds.ts";
import { pythonAdapters, traceFormats } from "../targets/plugins.ts";

registerTarget("shell", () => import("./agentv/shell-target.ts"));
registerTarget("replay", () => import("./agentv/replay-target.ts"));
traceFormats.push(async () => (await import("./agentv/reply.ts")).agentvTraces);
pythonAdapters.push(async () => (await import("./timbal/adapter.ts")).default);
