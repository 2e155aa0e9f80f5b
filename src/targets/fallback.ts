import * as z from "zod";
import { cached } from "../lib/collections.ts";
import { table } from "../lib/validate.ts";
import { createTarget } from "./kinds.ts";
import { CallError, defineTarget, type Request } from "./types.ts";

export default defineTarget({
  schema: z.strictObject({ fallback: z.array(table).min(2).describe("Targets to try in order, until one answers") }),
  async create({ fallback }, context) {
    const { name, config } = context;
    const targets = await Promise.all(
      fallback.map((spec, at) => createTarget(spec, { ...context, name: at ? `${name} (fallback ${at})` : name })),
    );
    const [first] = targets;
    const attempts = new WeakMap<Request, number>();
    const opened = new Map<unknown, Promise<void> | undefined>();
    return {
      provider: targets.every(({ provider }) => provider) ? first!.provider : undefined,
      hosted: targets.every(({ hosted }) => hosted),
      reports_calls: targets.every(({ reports_calls }) => reports_calls),
      identity: { fallback: targets.map(({ identity }) => identity) },
      secrets: targets.flatMap(({ secrets }) => secrets),
      problems: targets.flatMap(({ problems }) => problems),
      plan: (request) => targets.flatMap((target, at) => target.plan(at ? undefined : request)),
      price: first!.price,
      async call(request) {
        const attempt = attempts.get(request) ?? 0;
        attempts.set(request, attempt + 1);
        const faults: CallError[] = [];
        for (const target of targets) {
          try {
            await cached(opened, target, () => target.open?.(request.signal));
            const reply = await target.call(request);
            reply.cost ??= reply.usage && (await target.price?.(reply.usage));
            // The report must show that another than the target under test answered.
            return target === first ? reply : { ...reply, served_model: reply.served_model ?? target.name };
          } catch (error) {
            if (!(error instanceof CallError) || request.signal.aborted) throw error;
            // A passing fault is first retried on the target under test.
            if (target === first && /retry|throttle/.test(error.remedy) && attempt < config.settings.run.retries)
              throw error;
            faults.push(error);
          }
        }
        const remedy = faults.every((fault) => fault.remedy === "stop") ? "stop" : "error";
        throw new CallError(faults[0]!.kind, remedy, faults.map(({ message }) => message).join("; then "));
      },
      async close() {
        opened.clear();
        await Promise.all(targets.map((target) => target.close?.()));
      },
    };
  },
});
