// One run's trace with its baselines and names, over an earlier run. The address holds the zoom and the gain.

import { api, ifRefused } from "./api.js";
import { key } from "./chart.js";
import { card, choice, empty, form, h, link, revealView, right, table } from "./dom.js";
import { listOf, t, term, zone } from "./locale.js";
import { steps } from "./period.js";
import { DAY_S, fieldText, fieldTime, iso, moment, seconds, zoned } from "./times.js";
import { traceChart, traceSpan, zoomLink } from "./trace.js";
import { amount, brief, formula, inGasOrder, sentence, signed, tag } from "./words.js";

const GAINS = [1, 10, 100];
const NO_PEAK = ["H2O", "RS"];

function peakTable(run, earlier) {
  const values = (run.result?.quality !== "invalid" && run.result?.values) || {},
    named = new Set(run.peaks.map((peak) => peak.name));
  const ppm = (value) =>
    !value ? "" : value.ppm === 0 && value.limit_ppm ? `< ${brief(value.limit_ppm)}` : amount(value.ppm);
  const start = (gas) => [
    ppm(values[gas]),
    values[gas]?.ppm && values[gas].uncertainty_ppm && brief(values[gas].uncertainty_ppm),
    ppm(earlier?.result.values[gas]),
  ];
  const flags = (gas, own = []) =>
    listOf([...new Set([...own, ...(values[gas]?.flags ?? [])])].map((flag) => term(flag, "flag")));
  const rows = run.peaks.map((peak) => {
    const name = peak.name ? formula(peak.name) : t`unnamed`,
      before = earlier?.peaks.find((each) => peak.name && each.name === peak.name);
    const zoom = {
      href: zoomLink(peak.start_s - peak.width_s, peak.end_s + peak.width_s, { gain: null }),
      title: t`Zoom to this peak`,
      onclick: revealView,
    };
    return [
      run.channels.length ? h("a", zoom, h("b", name)) : name,
      ...start(peak.name),
      peak.apex_s.toFixed(1),
      before && signed(peak.apex_s - before.apex_s),
      amount(peak.area),
      peak.width_s.toFixed(1),
      brief(peak.snr),
      flags(peak.name, peak.flags),
    ];
  });
  for (const gas of inGasOrder(Object.keys(values)).filter((each) => !named.has(each)))
    rows.push([formula(gas), ...start(gas), "", "", "", "", "", flags(gas)]);
  const numbers = ["ppm", "±", t`Earlier, ppm`, t`Time, s`, t`Shift, s`, t`Area`, t`Width, s`, t`S/N`],
    headings = [t`Gas`, ...numbers.map(right), t`Flags`];
  const used = headings.map((_, i) => rows.some((row) => row[i])),
    keep = (row) => row.filter((_, i) => used[i]);
  return table(
    keep(headings),
    rows.map(keep),
    run.result ? t`This run gave no peaks and no values.` : t`This run waits for analysis.`,
  );
}

const qualityTag = (quality) => (quality ? tag(quality, "quality") : h("span.tag.plain", t`waiting`));

function runList(run) {
  const item = (each) =>
    h(
      "a",
      { href: link({ id: each.id, time: null }), "aria-current": each.id === run.id && "true" },
      moment(each.time),
      each.kind !== "sample" && tag(each.kind, "run"),
      each.quality !== "good" && qualityTag(each.quality),
    );
  const field = h("input", {
    type: "datetime-local",
    required: "",
    min: "1970-01-02T00:00",
    "aria-label": t`Go to the run nearest to this time`,
    value: fieldText(run.time),
  });
  return card(
    t`Runs (${zone})`,
    form([field], t`Show`, (text) => link({ id: null, time: iso(fieldTime(text)) })),
    h("nav.runs", run.beside.map(item)),
    h("a.button", { href: link({ id: null, time: null }) }, t`Latest`),
  );
}

// The last good run already holds a gas that has crept up, so an older one may be the better comparison.
// Each gas in alarm has its own onset. An alarm's link names one, which may have cleared since.
function comparisons(tank, run, here) {
  const onsets = new Map();
  for (const { gas, since } of tank.alarms.filter((alarm) => !alarm.lab && !NO_PEAK.includes(alarm.gas)))
    if (!(seconds(since) > seconds(onsets.get(gas)))) onsets.set(gas, since);
  if (here.over && here.before) onsets.set(here.over, here.before);
  return [
    { words: t`Last good`, time_s: seconds(run.time) },
    { over: "month", words: t`Month before`, time_s: Math.max(0, seconds(run.time) - 30 * DAY_S) },
    ...inGasOrder([...onsets.keys()])
      .map((gas) => [gas, onsets.get(gas)])
      .map(([over, before]) => ({
        over,
        before,
        words: t`Before ${formula(over)} alarm`,
        time_s: seconds(before),
      }))
      .filter((each) => each.time_s <= seconds(run.time)),
  ];
}

// Zooming needs no new trace, which would be slow to come.
let kept = {};

async function loadRuns(tank, here, revision) {
  const wanted = JSON.stringify([tank.name, here.id, here.time, here.over, here.before, revision]);
  if (kept.wanted === wanted) return kept;
  const run = await api("run", { tank: tank.name, id: here.id, time: here.time });
  const choices = comparisons(tank, run, here),
    chosen = choices.find((each) => each.over === here.over) ?? choices[0];
  const { earlier, noEarlier } = await api("run", { tank: tank.name, before: iso(chosen.time_s) }).then(
    (earlier) => ({ earlier }),
    ifRefused((error) => ({ noEarlier: error.message })),
  );
  return (kept = { wanted, run, choices, chosen, earlier, noEarlier });
}

function traces(here, { run, choices, chosen, earlier, noEarlier }) {
  const gain = GAINS.find((each) => each === Number(here.gain)) ?? 1,
    span = traceSpan(run.channels, here);
  const isUnplaced = (peak) => !run.channels.some((each) => each.name === peak.channel);
  const chartOf = (channel, i) => [
    run.channels.length > 1 && h("h4", t`Channel ${channel.name}`),
    traceChart(
      channel,
      earlier?.channels.find((each) => each.name === channel.name),
      run.peaks.filter((peak) => peak.channel === channel.name || (i === 0 && isUnplaced(peak))),
      { gain, span },
    ),
  ];
  return [
    h(
      ".bar",
      choice(GAINS.map((each) => [`× ${each}`, { gain: each }, each === gain])),
      steps(...span, zoomLink),
      h("a.button", { href: link({ from: null, to: null, gain: null }) }, t`Whole run`),
    ),
    run.channels.map(chartOf),
    h(
      "p.hint",
      key("line", t`this run`),
      earlier ? key("aside", t`${moment(earlier.time)}, at the same level`) : h("span", sentence(noEarlier)),
      key("baseline", t`baseline`),
      h("span.mouse", t`Drag to zoom.`),
    ),
    h(
      ".bar",
      h("small", t`Compare with`),
      choice(choices.map(({ words, over, before }) => [words, { over, before }, over === chosen.over])),
    ),
  ];
}

export async function chromatogram(tank, here, revision) {
  const runs = await loadRuns(tank, here, revision),
    { run, earlier } = runs;
  return () =>
    h(
      ".split",
      h(
        ".stack",
        card(
          [
            zoned(run.time),
            h("small", t`run ${run.id}`),
            tag(run.kind, "run"),
            qualityTag(run.result?.quality),
          ],
          run.result?.reasons.map((reason) => h("p.reason", reason)),
          run.no_trace ? empty(t`This run has no chromatogram: ${run.no_trace}.`) : traces(here, runs),
        ),
        card(t`Peaks`, peakTable(run, earlier)),
      ),
      runList(run),
    );
}
