// Where the binary starts: as the command, or as the process that runs a user's module target or check.
export {};

if (process.platform === "linux" && !process.getBuiltinModule("node:fs").existsSync("/proc/self"))
  await import("./binary-realpath.ts");

const { VALIDIA_WORKER, VALIDIA_FORK } = process.env;

if (VALIDIA_WORKER || VALIDIA_FORK) await (await import("./binary-host.ts")).host();
else await import("../src/cli/bin.ts");
