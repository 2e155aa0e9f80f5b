import type { WireName } from "../providers.ts";
import { anthropic } from "./anthropic.ts";
import { chat } from "./chat.ts";
import { gemini } from "./gemini.ts";
import { responses } from "./responses.ts";
import type { Wire } from "./wire.ts";

export const WIRES: Record<WireName, Wire> = { anthropic, responses, chat, gemini };
