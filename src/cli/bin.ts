#!/usr/bin/env node
import { main } from "./main.ts";

// Setting the code, and not calling exit, lets piped output drain.
process.exitCode = await main(process.argv.slice(2));
