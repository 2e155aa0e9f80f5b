declare module "nunjucks/src/parser.js" {
  /** A node's own fields, named by `fields`, hold other nodes or values. */
  export type Node = { typename: string; children: Node[] } & Record<string, any>;
  const parser: { parse(template: string): Node };
  export default parser;
}

declare module "nunjucks/src/filters.js" {
  const filters: Record<string, (...values: unknown[]) => unknown>;
  export default filters;
}
