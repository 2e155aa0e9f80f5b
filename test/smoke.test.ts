import { BINARY } from "./support/cli.ts";
import { smoke } from "./support/smoke.ts";

// The release workflow names each platform's own build in SMOKE_BINARY.
smoke(() => [process.env.SMOKE_BINARY ?? BINARY], { binary: true });
