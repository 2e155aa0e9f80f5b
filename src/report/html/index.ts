import { groupBy } from "../../lib/collections.ts";
import { version } from "../../lib/version.ts";
import { indexTrials } from "../../store/trials.ts";
import { type Contents, type Reporter, type Write, type Shown, verdictWord } from "../contents.ts";
import { Markup, markup } from "../escape.ts";
import { roomFor, writeCases } from "./data.ts";
import { latencyScale } from "./latency.ts";
import { nameOf, overview, signOf, titleOf } from "./overview.ts";
import page from "./page.generated.json" with { type: "json" };
import { panel } from "./panels.ts";

/** Only our own script and style may run, and nothing may be fetched. */
const POLICY = `default-src 'none'; script-src '${page.script_hash}'; style-src '${page.style_hash}'; img-src data:; base-uri 'none'; form-action 'none'`;

/** The page opens on a run that did not pass, if there is one, beside the run that it was held against. */
function opening({ shown, comparisons, matrices, find }: Contents): [Shown, Shown?] {
  const run = shown.find((one) => one.blamed) ?? shown.find((one) => one.gated) ?? shown.at(-1)!;
  const comparison = comparisons.find(({ b }) => find(b) === run);
  if (comparison) return [find(comparison.a), run];
  const [first, second] = matrices.map(({ runs }) => runs.map(find)).find((runs) => runs.includes(run)) ?? [run];
  return [first!, run === first ? second : run];
}

function pickers(shown: Shown[], [first, second]: [Shown, Shown?]): Markup {
  const options = (chosen?: Shown): Markup[] =>
    shown.map(
      (run, at) =>
        markup`<option value="${at}" data-sign="${signOf(run, shown)}"${run === chosen && " selected"}>${signOf(run, shown)} · ${nameOf(run, shown)}</option>`,
    );
  return markup`<div class="tools"${shown.length < 2 && " hidden"}><label>Show <select id="first" autocomplete="off">${options(first)}</select></label>
<label>beside <select id="second" autocomplete="off"><option value="">nothing</option>${options(second)}</select></label></div>`;
}

const CASES = `<section id="cases"><h2>Cases</h2><div class="tools">
<div id="filters" role="group" aria-label="Which cases"></div><select id="tag" aria-label="Tag"></select>
<input id="search" type="search" placeholder="Search inputs, replies and reasons  ( / )" aria-label="Search the cases"></div>
<div id="list" class="card"><noscript>The list of cases needs JavaScript.</noscript></div>
<p class="tools"><span id="shown" class="muted" role="status"></span><button id="more" hidden>Show more</button></p></section>`;

/** One file that needs no network. The figures are plain markup; the script adds the list of cases. */
async function render(contents: Contents, write: Write): Promise<void> {
  const { shown } = contents;
  write(
    markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="validia ${version}">
<meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>${titleOf(contents)}: ${verdictWord(contents)}</title><style>${new Markup(page.style)}</style></head>
<body><main>${overview(contents)}`.text,
  );
  if (shown.length) {
    const chosen = opening(contents);
    const indexes = await Promise.all(shown.map((run) => indexTrials(run)));
    write(`${pickers(shown, chosen).text}<div id="panels">`);
    const suites = groupBy(indexes.keys(), (at) => shown[at]!.info.name);
    const scales = new Map([...suites].map(([name, runs]) => [name, latencyScale(runs.map((at) => indexes[at]!))]));
    for (const [at, run] of shown.entries()) {
      const name = markup`<h2 class="name"><span class="sign">${signOf(run, shown)}</span>${nameOf(run, shown)}</h2>`;
      write(panel(run, indexes[at]!, scales.get(run.info.name)!, shown.length > 1 && name, !chosen.includes(run)).text);
    }
    write(`</div>${CASES}`);
    const room = roomFor(shown);
    for (const [at, run] of shown.entries()) writeCases(run, at, indexes[at]!, room, write);
  }
  write(`</main><script type="module">${page.script}</script></body></html>\n`);
}

const mark =
  /^<!doctype html>\r?\n<html lang="en"><head><meta charset="utf-8"><meta name="generator" content="validia \d/;

export default { mark, render } satisfies Reporter;
