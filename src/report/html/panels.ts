import { runInterval } from "../../analysis/stats/interval.ts";
import { groupBy } from "../../lib/collections.ts";
import { displayPath } from "../../lib/files.ts";
import { asText } from "../../lib/json.ts";
import { count, percent, thousands } from "../../lib/text.ts";
import type { TrialIndex } from "../../store/trials.ts";
import type { Shown } from "../contents.ts";
import { type Content, cut, type Markup, markup } from "../escape.ts";
import { dollars, millis } from "../style.ts";
import { counted, tokensText, total } from "../summary-text.ts";
import { confusionTable, rateBar } from "./charts.ts";
import { latencyPlot, type Scale } from "./latency.ts";

const MOST_GROUPS = 100;

const card = (title: string, body: Content): Content =>
  body && markup`<section class="card"><h2>${title}</h2>${body}</section>`;

function tiles({ summary, info }: Shown): Markup {
  const { cost, judge, input_tokens, output_tokens, latency_p50_ms, latency_p95_ms, flaky, replayed, trials } = summary;
  const tile = (name: string, value: string, note: string, tone = ""): Markup =>
    markup`<div><dt>${name}</dt><dd class="${tone}">${value}<small>${note}</small></dd></div>`;
  const faults = (name: string, counts: Record<string, number>, tone: string): Content =>
    total(counts) > 0 && tile(name, thousands(total(counts)), counted(counts), tone);
  const tries = summary.pass_at_k?.at(-1);
  const tokens = input_tokens + output_tokens;
  return markup`<dl class="tiles">${[
    faults("Errors", summary.errors, "error"),
    faults("Not whole", summary.flaws, "fail"),
    latency_p95_ms > 0 && tile("Latency p50", millis(latency_p50_ms), `p95 ${millis(latency_p95_ms)}`),
    tile("Cost", dollars(cost), cost ? `${dollars(cost / trials)} a trial` : count(summary.calls, "call")),
    tokens > 0 && tile("Tokens", thousands(tokens), tokensText(summary)),
    judge &&
      tile("Judge", dollars(judge.cost), info.self_judged ? "the model judged itself" : count(judge.calls, "call")),
    replayed > 0 && tile("Replayed", thousands(replayed), "from the cache"),
    flaky && tile("Flaky cases", thousands(flaky.length), "both passed and failed"),
    tries && tries.k > 1 && tile(`pass^${tries.k}`, percent(tries.all), `pass@${tries.k} ${percent(tries.any)}`),
  ]}</dl>`;
}

function groups({ summary, gated }: Shown): Content {
  const members = groupBy(summary.cases, (row) => row.group);
  const bars = new Map(
    summary.gates.filter((gate) => gated && gate.kind === "tag").map((gate) => [gate.name, gate.bar]),
  );
  const all = Object.entries(summary.groups);
  const rows = all.slice(0, MOST_GROUPS).map(([name, { passed, graded }]) => {
    const drawn = graded > 0 && !summary.settled;
    return markup`<li><span title="${name}">${name}</span><span>${drawn && rateBar(passed / graded, runInterval(members.get(name)!), bars.get(name))}</span>
<span class="number">${drawn && markup`<b>${percent(passed / graded)}</b> `}<small>${thousands(passed)}/${thousands(graded)}</small></span></li>`;
  });
  if (all.length > MOST_GROUPS) rows.push(markup`<li>and ${thousands(all.length - MOST_GROUPS)} more</li>`);
  return rows.length > 1 && markup`<ul class="groups scroll" tabindex="0">${rows}</ul>`;
}

function setup({ info, summary, folder }: Shown): Markup {
  const facts = Object.entries({
    description: info.description,
    suite: info.suite,
    run: displayPath(folder),
    revision: info.revision,
    target: info.target,
    "served by": summary.served_models.join(", "),
    judges: info.judges && Object.keys(info.judges).join(", "),
    tools: info.tools?.map((tool) => tool.name).join(", "),
    prompt: info.prompt,
  }).map(([name, value]) => !!value && markup`<dt>${name}</dt><dd><pre>${cut(asText(value), 50_000)}</pre></dd>`);
  return markup`<details class="setup"><summary>Prompt and settings</summary><dl>${facts}</dl></details>`;
}

/** One run's figures and plots. The page shows one, or two side by side. */
export function panel(run: Shown, index: TrialIndex, scale: Scale, name: Markup | false, hidden: boolean): Markup {
  const { summary } = run;
  return markup`<div class="panel"${hidden && " hidden"}>${name}${tiles(run)}
<div class="plots">${[
    card("By group", groups(run)),
    card("By label", summary.graded > 0 && summary.confusion && confusionTable(summary.confusion)),
    card("Latency", summary.latency_p95_ms > 0 && latencyPlot(index, summary, scale)),
  ]}</div>${setup(run)}</div>`;
}
