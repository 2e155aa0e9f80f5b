import { printable } from "./text.ts";

export type WorkflowLevel = "error" | "warning" | "notice";

/** A GitHub Actions workflow command, which no text in it can end or add to. */
export function workflowCommand(level: WorkflowLevel, properties: Record<string, unknown>, message: string): string {
  const list = Object.entries(properties)
    .filter(([, value]) => value !== undefined)
    .map(([key, value]) => `${key}=${String(value).replace(/[%\r\n:,]/g, encodeURIComponent)}`);
  return `::${level} ${printable(list.join(","))}::${printable(message).replaceAll("%", "%25")}`;
}
