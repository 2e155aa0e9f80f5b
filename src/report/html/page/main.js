// The page's script. After a change in this folder, run `npm run generate report`.
import { count, thousands } from "../../../lib/text.ts";
import { byId, folded, make, mark } from "./dom.js";
import { field, sideView } from "./trial.js";

const PAGE = 100;
const MOST_MARKS = 5;

const loaded = new Map();

/** A run's cases by id, parsed when it is first shown. The lines are as data.ts writes them. */
function casesOf(run) {
  if (loaded.has(run)) return loaded.get(run);
  const cases = new Map();
  for (const block of document.querySelectorAll(`script[data-run="${run}"]`)) {
    const lines = block.textContent.split("\n");
    for (let at = 0; lines[at];) {
      const item = JSON.parse(lines[at++]);
      item.trials = Array.from({ length: item.made }, () =>
        Object.assign(JSON.parse(lines[at++]), { rest: lines[at++] }),
      );
      const having = (outcome) => item.trials.filter((trial) => trial.outcome === outcome);
      [item.passed, item.failed, item.errored] = ["pass", "fail", "error"].map((outcome) => having(outcome).length);
      item.worst = having("error")[0] ?? having("fail")[0] ?? item.trials[0];
      item.rate = item.passed / (item.passed + item.failed);
      cases.set(item.id, item);
    }
  }
  return loaded.set(run, cases).get(run);
}

/** Each takes a row: one case, in each of the runs that are shown. */
const FILTERS = {
  All: () => true,
  Fell: (row) => row.change < 0,
  Rose: (row) => row.change > 0,
  Errored: (row) => row.sides.some((item) => item?.errored),
  Failed: (row) => row.sides.some((item) => item?.failed),
  Flaky: (row) => row.sides.some((item) => item?.failed && item.passed),
  "Not run": (row) => row.sides.some((item) => item && !item.made),
  Passed: (row) => row.sides.every((item) => !item || (item.made && item.passed === item.made)),
};
const ORDER = ["Errored", "Fell", "Rose", "Failed", "Not run", "All"];

let [rows, matching, signs, filter] = [[], [], [], "All"];

function searchText({ sides }) {
  const texts = (item) => [
    item.id,
    item.title,
    item.tags,
    item.input,
    item.trials.map((trial) => [trial.reply, trial.reason, trial.calls]),
  ];
  return sides.filter(Boolean).map(texts).flat(Infinity).join("\n").toLowerCase();
}

function marks(item, at) {
  const all = !item?.made
    ? mark("skipped")
    : item.made <= MOST_MARKS
      ? item.trials.map((trial) => mark(trial.outcome))
      : [mark(item.worst.outcome), make("small", "", `${item.passed}/${item.made}`)];
  return make("span", "marks", signs[at] && make("small", "", signs[at]), all);
}

function rowView({ item, sides, edited, change }) {
  const why = sides.findLast((side) => side?.worst?.reason)?.worst.reason;
  const summary = [
    make(
      "span",
      "what",
      make("span", "clip", make("b", "", item.title ?? item.id), make("span", "muted", item.input?.slice(0, 300))),
      why && make("small", "clip", why.slice(0, 300)),
    ),
    make("span", "tags clip", [edited && "edited", ...item.tags].filter(Boolean).join(", ")),
    make("span", "sides", sides.map(marks)),
  ];
  const asked = ({ input, expected }) =>
    make(
      "div",
      "asked",
      [field("Input", input), field("Expected", expected)].map((one) => one && make("div", "", one)),
    );
  return folded("case", summary, () => [
    item.title && make("p", "muted", item.id),
    edited ? make("div", "pair", sides.map(asked)) : asked(item),
    make(
      "div",
      "pair",
      sides.map((side, at) => sideView(side, signs[at], at ? change > 0 : change < 0)),
    ),
  ]);
}

function showMore() {
  const list = byId("list");
  const added = matching.slice(list.childElementCount, list.childElementCount + PAGE).map(rowView);
  list.append(...added);
  byId("more").hidden = list.childElementCount === matching.length;
  byId("shown").textContent = matching.length
    ? `${thousands(list.childElementCount)} of ${count(matching.length, "case")}`
    : "No case matches";
  return added[0];
}

function applyFilters() {
  const words = byId("search").value.toLowerCase().split(/\s+/).filter(Boolean);
  const tag = byId("tag").value;
  const found = rows.filter(
    (row) =>
      (!tag || row.item.tags.includes(tag)) && words.every((word) => (row.text ??= searchText(row)).includes(word)),
  );
  for (const button of byId("filters").children) {
    button.ariaPressed = button.value === filter;
    button.lastChild.textContent = thousands(found.filter(FILTERS[button.value]).length);
  }
  matching = found.filter(FILTERS[filter]);
  byId("list").replaceChildren();
  showMore();
}

function showRuns() {
  const options = [byId("first"), byId("second")].map((select) => select.selectedOptions[0]);
  const chosen = options.filter((option, at) => option.value && (!at || option.value !== options[0].value));
  const runs = chosen.map((option) => casesOf(option.value));
  signs = chosen.length > 1 ? chosen.map((option) => option.dataset.sign) : [];
  [...byId("panels").children].forEach((panel, at) => {
    const place = chosen.findIndex((option) => Number(option.value) === at);
    panel.hidden = place < 0;
    panel.style.order = place;
  });

  rows = [...new Set(runs.flatMap((cases) => [...cases.keys()]))].map((id) => {
    const sides = runs.map((cases) => cases.get(id));
    const [a, b] = sides;
    const edited = a && b && a.hash !== b.hash;
    const row = { item: b ?? a, sides, edited, change: edited ? 0 : b?.rate - a?.rate };
    return Object.assign(row, { rank: ORDER.findIndex((name) => FILTERS[name](row)) });
  });
  rows.sort((one, other) => one.rank - other.rank);

  const names = Object.keys(FILTERS).filter((name) => rows.some(FILTERS[name]));
  if (!names.includes(filter)) filter = "All";
  const choose = (event) => {
    filter = event.currentTarget.value;
    applyFilters();
  };
  byId("filters").replaceChildren(
    ...names.map((value) => make("button", { value, onclick: choose }, `${value} `, make("small"))),
  );
  const tags = [...new Set(rows.flatMap((row) => row.item.tags))].sort();
  byId("tag").replaceChildren(new Option("Every tag", ""));
  for (const tag of tags) byId("tag").append(new Option(tag, tag));
  byId("tag").hidden = !tags.length;
  applyFilters();
}

function onKey(event) {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  const row = event.target.closest(".case");
  const [next, previous] = [row ? row.nextSibling : byId("list").firstChild, row?.previousSibling];
  const arrows = event.target.matches(".case > summary") && { ArrowDown: next, ArrowUp: previous };
  const to = event.key === "/" ? byId("search") : { j: next, k: previous, ...arrows }[event.key]?.firstChild;
  if (!to) return;
  event.preventDefault();
  to.focus();
}

byId("theme").onclick = () => {
  const { dataset } = document.documentElement;
  const dark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = dark ? "light" : "dark";
};
if (byId("cases")) {
  byId("first").onchange = byId("second").onchange = showRuns;
  byId("search").oninput = byId("tag").onchange = applyFilters;
  byId("more").onclick = () => showMore().firstChild.focus();
  document.onkeydown = onKey;
  showRuns();
}
