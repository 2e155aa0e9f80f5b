import "../../src/compat/index.ts";
import { afterAll } from "bun:test";
import { removeScratch } from "./cli.ts";

afterAll(removeScratch);
