export type Severity = "info" | "warn" | "error";
export type Scope = "prompt" | "tool_description";

/** A rule as one model reads it. Keys are spelt as in rule files. */
export interface Rule {
  /** `<category>/<name>`. */
  id: string;
  title: string;
  pattern: string;
  /** The advice printed with a finding. */
  fix: string;
  severity: Severity;
  scope: Scope[];
  case_sensitive: boolean;
  /** Excuses a match when found in its sentence, or in the next one if that carries on the same point. */
  unless?: string;
  /** One finding per streak of this many matching units; 0 is off. */
  run: number;
  /** One finding when there are this many matches; 0 is off. */
  at_least: number;
  unit: "sentence" | "line";
  /** One finding when nothing matches. */
  missing: boolean;
  /** Globs for the models that get `severity`; the rest get `otherwise`. Empty means all. */
  models: string[];
  otherwise: Severity;
  confidence: "high" | "med" | "low";
  judge: string;
  /** Also reads code blocks and quoted examples. */
  verbatim: boolean;
  /** What the pattern matches is a secret: no excerpt shows it. */
  secret: boolean;
  /** The mechanical cure that `--fix` applies. */
  cure?: "lower-case" | "single-mark";
  /** Texts that must give a finding. */
  fires: string[];
  /** Texts that must not. */
  quiet: string[];
}

/** What a full definition has for the keys that it leaves out. */
export const RULE_DEFAULTS: Omit<Rule, "id" | "pattern" | "fix"> = {
  title: "",
  severity: "warn",
  scope: ["prompt"],
  case_sensitive: false,
  run: 0,
  at_least: 0,
  unit: "sentence",
  missing: false,
  models: [],
  otherwise: "info",
  confidence: "med",
  judge: "",
  verbatim: false,
  secret: false,
  fires: [],
  quiet: [],
};

/** Replaces `start` to `end`, which are string indexes into the text exactly as it was given, CRLF and all. */
export interface Edit {
  start: number;
  end: number;
  text: string;
}

/** Lines and columns count from 1, in code points. The end is just past the last character. */
export interface Finding {
  rule: string;
  severity: Severity;
  line: number;
  column: number;
  end_line: number;
  end_column: number;
  excerpt: string;
  fix: string;
  edit?: Edit;
}

/** One target's file for a core rule. The `default` layer is a full definition; every other one extends it. */
export interface CoreLayer {
  /** `default`, `<provider>/default` or `<provider>/<model>`. */
  target: string;
  version: string;
  keys: Partial<Omit<Rule, "id">>;
}

export interface CoreRule {
  id: string;
  /** The rule's other id, which users' files may use instead; the same as `id` for most rules. */
  later_id: string;
  layers: CoreLayer[];
}

export interface Guidance {
  category: string;
  target: string;
  version: string;
  summary: string;
  instructions: string[];
  sources: string[];
}

export interface Release {
  category: string;
  version: string;
  released: string;
  changes: string[];
}

export interface Core {
  /** In the order that they are listed in. */
  categories: string[];
  /** By category, then by name. */
  rules: CoreRule[];
  guidance: Guidance[];
  releases: Release[];
}
