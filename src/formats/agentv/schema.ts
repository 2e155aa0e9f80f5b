import * as z from "zod";
import { table, text } from "../../base/validate.ts";

// The keys of an eval file, from both of AgentV's eras. Assertions, targets and workspaces have theirs beside their translations.

export const any = z.unknown();
export const fraction = z.number().min(0).max(1);
export const limit = z.number().min(0).optional();
export const list = z.array(any);
export const words = z.union([text, z.array(z.coerce.string()).min(1)]);

const lists = { assertions: list, assert: list, evaluators: list };
export const LISTS = ["assertions", "assert", "evaluators"] as const;

export const executionSchema = z
  .object({
    ...lists,
    target: text,
    targets: z.array(z.union([text, z.object({ name: text, use_target: text.optional(), hooks: table.optional() })])),
    threshold: fraction,
    skip_defaults: z.boolean(),
    trials: z.object({
      count: z.int().min(1),
      strategy: z.enum(["pass_at_k", "mean", "confidence_interval"]).default("pass_at_k"),
    }),
    workers: z.int().min(1),
    budget_usd: z.number().positive(),
    total_budget_usd: z.number().positive(),
    fail_on_error: z.boolean(),
    cache: z.boolean(),
    workspace: any,
  })
  .partial();
export type Execution = z.infer<typeof executionSchema>;

/** The other keys hold for a whole run. */
export const testExecutionSchema = executionSchema.pick({
  assertions: true,
  assert: true,
  evaluators: true,
  target: true,
  targets: true,
  threshold: true,
  skip_defaults: true,
});

const shared = {
  ...lists,
  input: any,
  input_files: z.array(text),
  execution: table,
  metadata: table,
  workspace: any,
  description: z.string(),
  tags: z.array(text),
  evaluator: z.string().regex(/^llm[-_](judge|grader)$/, "only an LLM judge can be the default; list an assertion"),
};

const tests = z.union([text, list]);
export const suiteSchema = z
  .object({
    ...shared,
    tests,
    eval_cases: tests,
    evalcases: tests,
    name: text,
    dataset: text,
    target: text,
    governance: table,
    version: any,
    author: any,
    license: any,
    requires: any,
    category: any,
  })
  .partial();
export type Head = z.infer<typeof suiteSchema>;

export const turnSchema = z
  .object({ ...lists, expected_output: any })
  .partial()
  .extend({ input: any });

export const testSchema = z
  .object({
    ...shared,
    criteria: z.string(),
    expected_outcome: z.string(),
    expected_output: any,
    rubrics: list,
    vars: table,
    depends_on: z.array(text),
    on_dependency_failure: z.enum(["skip", "fail", "run"]),
    conversation_id: any,
    mode: z.literal("conversation"),
    turns: list.min(1),
    aggregation: z.enum(["mean", "min", "max"]),
    on_turn_failure: z.enum(["continue", "stop"]),
    window_size: z.int().min(1),
  })
  .partial()
  .extend({ id: text });

/** The keys that every assertion takes. */
export const entry = z
  .object({
    type: text,
    name: z.coerce.string(),
    weight: z.number().min(0),
    required: z.union([z.boolean(), fraction]),
    negate: z.boolean(),
    min_score: fraction,
    description: any,
  })
  .partial();
