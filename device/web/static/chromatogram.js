// One run's trace with its baselines and names, over the last good run.

import { key } from "./chart.js";
import { api, card, empty, h, link, table } from "./dom.js";
import { traceChart } from "./trace.js";
import { amount, brief, formula, inGasOrder, moment, iso, seconds, signed, tag } from "./words.js";

const GAINS = [1, 10, 100];

function peakTable(run, earlier, focus) {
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
    [...new Set([...own, ...(values[gas]?.flags ?? [])])].join(", ").replaceAll("_", " ");
  const rows = run.peaks.map((peak) => {
    const name = peak.name ? formula(peak.name) : "unnamed",
      before = earlier?.peaks.find((each) => peak.name && each.name === peak.name);
    return [
      run.channels.length
        ? h("button.plain", { onclick: () => focus(peak), title: "Zoom to this peak" }, name)
        : name,
      ...start(peak.name),
      peak.apex_s.toFixed(1),
      before && signed(peak.apex_s - before.apex_s, (v) => v.toFixed(1)),
      amount(peak.area),
      peak.width_s.toFixed(1),
      brief(peak.snr),
      flags(peak.name, peak.flags),
    ];
  });
  for (const gas of inGasOrder(Object.keys(values)).filter((each) => !named.has(each)))
    rows.push([formula(gas), ...start(gas), "", "", "", "", "", flags(gas)]);
  const headings = [
    "Gas",
    "ppm>",
    "±>",
    "Earlier, ppm>",
    "Time, s>",
    "Shift, s>",
    "Area>",
    "Width, s>",
    "S/N>",
    "Flags",
  ];
  const used = headings.map((_, i) => rows.some((row) => row[i])),
    keep = (row) => row.filter((_, i) => used[i]);
  return table(
    keep(headings),
    rows.map(keep),
    run.result ? "This run gave no peaks and no values." : "This run waits for analysis.",
  );
}

function runList(run) {
  const item = (each) =>
    h(
      "a",
      { href: link({ id: each.id, time: null }), "aria-current": each.id === run.id && "true" },
      moment(each.time),
      each.kind !== "sample" && tag(each.kind),
      each.quality !== "good" && tag(each.quality ?? "waiting"),
    );
  const jump = ({ target }) => {
    if (target.value >= "1970" && target.value !== run.time.slice(0, 16))
      location.hash = link({ id: null, time: target.value });
  };
  return card(
    "Runs (UTC)",
    h("input", {
      type: "datetime-local",
      "aria-label": "Go to the run nearest to this time",
      value: run.time.slice(0, 16),
      onblur: jump,
      onkeydown: (event) => event.key === "Enter" && jump(event),
    }),
    h("nav.runs", run.beside.map(item)),
    h("a.button", { href: link({ id: null, time: null }) }, "Latest"),
  );
}

// The last good run already holds a gas that has crept up, so an older one may be the better comparison.
function comparisons(tank, run) {
  const onset = Math.min(...tank.alarms.map((alarm) => seconds(alarm.since))),
    now = seconds(run.time);
  return [
    { name: null, words: "Last good" },
    { name: "month", words: "Month before", time_s: now - 30 * 86400 },
    ...(onset <= now ? [{ name: "alarm", words: "Before alarm", time_s: onset }] : []),
  ];
}

export async function chromatogram(tank, here) {
  const run = await api("run", { tank: tank.name, id: here.id, time: here.time });
  const choices = comparisons(tank, run),
    over = choices.find((each) => each.name === here.over) ?? choices[0];
  const { last_good } = over.time_s ? await api("run", { tank: tank.name, time: iso(over.time_s) }) : run;
  const earlier = last_good && (await api("run", { id: last_good }));
  const choose = h(
    ".choices",
    h("small", "Over"),
    h(
      ".choice",
      choices.map((each) =>
        h("a", { href: link({ over: each.name }), "aria-current": each === over && "true" }, each.words),
      ),
    ),
  );
  return () => {
    let gain = 1;
    const own = (channel) =>
      run.peaks.filter(
        (peak) =>
          peak.channel === channel.name ||
          (channel === run.channels[0] && !run.channels.some((each) => each.name === peak.channel)),
      );
    const charts = run.channels.map((channel) =>
      traceChart(
        channel,
        earlier?.channels.find((each) => each.name === channel.name),
        own(channel),
        () => gain,
      ),
    );
    const setGain = (wanted) => {
      gain = wanted;
      buttons.forEach((button, i) => button.setAttribute("aria-pressed", GAINS[i] === gain));
      for (const { plot } of charts) plot?.setScale("x", { min: plot.data[0][0], max: plot.data[0].at(-1) });
    };
    const buttons = GAINS.map((each) =>
      h("button", { onclick: () => setGain(each) }, each > 1 ? `× ${each}` : "Whole"),
    );
    const focus = (peak) => {
      const box = charts[run.channels.findIndex((channel) => own(channel).includes(peak))];
      setGain(1);
      box.plot.setScale("x", { min: peak.start_s - peak.width_s, max: peak.end_s + peak.width_s });
      box.scrollIntoView({ block: "nearest" });
    };
    setGain(1);
    return h(
      ".split",
      h(
        ".stack",
        h(
          "section.card",
          h(
            "header",
            h(
              "h3",
              `${run.kind[0].toUpperCase()}${run.kind.slice(1)} of `,
              moment(run.time),
              " UTC",
              h("small", `run\u00a0${run.id}`),
              tag(run.result?.quality ?? "waiting"),
            ),
            charts.length > 0 && h(".choice", buttons),
          ),
          run.result?.reasons.map((reason) => h("p.reason", reason)),
          charts.map((box, i) => [charts.length > 1 && h("h4", `Channel ${run.channels[i].name}`), box]),
          run.no_trace
            ? empty(`This run has no chromatogram: ${run.no_trace}.`)
            : h(
                "p.hint",
                key("line", "this run"),
                earlier && key("aside", [moment(earlier.time), ", at the same level"]),
                !earlier && h("span", "No earlier good run has a trace."),
                key("baseline", "baseline"),
                h("span.mouse", "Drag to zoom."),
              ),
          charts.length > 0 && choose,
        ),
        card("Peaks", peakTable(run, earlier, focus)),
      ),
      runList(run),
    );
  };
}
