/** An element. Its children go in as nodes or as text, never as markup, so nothing in a reply can become part of the page. */
export function make(tag, properties, ...children) {
  const element = Object.assign(
    document.createElement(tag),
    typeof properties === "string" ? { className: properties } : properties,
  );
  element.append(...children.flat(Infinity).filter(Boolean));
  return element;
}

export const byId = (id) => document.getElementById(id);

const SIGNS = { pass: "✓", fail: "✕", error: "!", skipped: "–" };

/** An outcome as a sign as well as a colour. */
export const mark = (outcome) =>
  make("span", { className: `mark ${outcome}`, role: "img", ariaLabel: outcome }, SIGNS[outcome]);

/** A `details` whose body is built when it is first opened. */
export function folded(className, summary, body) {
  const details = make("details", className, make("summary", "", summary));
  details.addEventListener("toggle", () => details.append(make("div", "body", body())), { once: true });
  return details;
}
