import type { TargetSpec } from "../core/types.ts";
import { cached, countIn } from "../lib/collections.ts";
import { toJson } from "../lib/json.ts";
import { createTarget } from "../targets/kinds.ts";
import type { CallError, Target, TargetContext } from "../targets/types.ts";
import { type Allowance, createAllowance } from "./calls/allowance.ts";
import { createLimiter, type Limiter } from "./calls/limiter.ts";
import { refuseUnknown, type RunEvent, type RunOptions } from "./options.ts";

/** What a hosted provider starts at and grows to; and what this machine is trusted with. */
const AUTO = { start: 4, hosted: 64, local: 4 };

/** What all the runs and judges of one command share: targets, limiters and the money. */
export interface Session {
  /** Aborted by the user. Calls in flight are given up. */
  signal: AbortSignal;
  /** When the command began, in epoch milliseconds. */
  started: number;
  emit(event: RunEvent): void;
  /** Equal specs give one target, so that its workers and its fate are shared. */
  target(spec: TargetSpec, context: TargetContext): Promise<Target>;
  limiter(target: Target, concurrency: number | "auto"): Limiter;
  /** Opens a target, once. */
  open(target: Target): Promise<void> | undefined;
  /** Counts the runs that need each target, and gives the way to let go. The last to let go of one closes it. */
  hold(targets: Target[]): () => Promise<unknown>;
  /** Targets that failed in a way that every call would. Nothing more is sent to them. */
  dead: Map<Target, CallError>;
  spent: Allowance;
}

export function createSession(options: RunOptions = {}): Session {
  refuseUnknown(options);
  const signal = options.signal ?? new AbortController().signal;
  const targets = new Map<string, Promise<Target>>();
  const limiters = new Map<string, Limiter>();
  const opening = new Map<Target, Promise<void> | undefined>();
  const holders = new Map<Target, number>();

  async function letGo(target: Target): Promise<void> {
    holders.set(target, holders.get(target)! - 1);
    if (holders.get(target)) return;
    opening.delete(target);
    await target.close?.();
  }

  return {
    signal,
    started: Date.now(),
    emit: options.onEvent ?? (() => {}),
    dead: new Map(),
    spent: createAllowance(),
    target(spec, context) {
      const { providers, prices } = context.config.settings;
      const key = toJson([spec, context.name, context.dir, providers, prices]);
      return cached(targets, key, () => createTarget(spec, context));
    },
    limiter(target, concurrency) {
      const key = `${target.provider ?? ""} ${concurrency}`;
      const max = concurrency !== "auto" ? concurrency : target.hosted ? AUTO.hosted : AUTO.local;
      return cached(limiters, key, () => createLimiter(concurrency === "auto" ? AUTO.start : max, max));
    },
    open(target) {
      if (target.open && !opening.has(target)) {
        opening.set(
          target,
          target.open(signal).then(() => void opening.set(target, undefined)),
        );
      }
      return opening.get(target);
    },
    hold(held) {
      for (const target of held) countIn(holders, target);
      return () => Promise.all(held.map(letGo));
    },
  };
}
