// One run's trace with its baselines and names, over the last good run.

import { axis, chart, colour, key, painter, valueAxis } from "./chart.js";
import { api, card, empty, h, link, table } from "./dom.js";
import { amount, brief, formula, inGasOrder, moment, iso, seconds, signed, tag } from "./words.js";

const GAINS = [1, 10, 100];

const timesOf = (channel) => channel.signal.map((_, i) => Math.round((channel.start_s + i * channel.step_s) * 1e6) / 1e6);

function floorOf(channel) {
  const sorted = Float64Array.from(channel.signal.filter((value) => value != null)).sort();
  return sorted[Math.floor(sorted.length / 5)] ?? 0;
}

function paintPeaks(u, channel, peaks) {
  const pen = painter(u), times = timesOf(channel), taken = [];
  for (const peak of peaks) {
    const ends = [[pen.x(peak.end_s), pen.y(peak.baseline_end)], [pen.x(peak.start_s), pen.y(peak.baseline_start)]];
    const top = [...times.keys()].filter((i) => times[i] >= peak.start_s && times[i] <= peak.end_s && channel.signal[i] != null);
    pen.shape(colour(peak.name ? "line" : "muted"), [...top.map((i) => [pen.x(times[i]), Math.max(pen.y(channel.signal[i]), pen.top)]), ...ends], 0.14);
    pen.line(colour("baseline"), ends);
    for (const [x, y] of ends) pen.line(colour("baseline"), [[x, y - 4 * pen.ratio], [x, y + 4 * pen.ratio]]);
  }
  for (const peak of [...peaks].sort((a, b) => !a.name - !b.name)) {
    const share = (peak.apex_s - peak.start_s) / (peak.end_s - peak.start_s || 1), x = pen.x(peak.apex_s);
    const level = peak.baseline_start + share * (peak.baseline_end - peak.baseline_start) + Math.max(peak.height, 0);
    let y = Math.min(Math.max(pen.y(level) - 4 * pen.ratio, pen.top + 6 * pen.ratio), pen.bottom);
    const stride = (y < pen.top + 50 * pen.ratio ? 14 : -14) * pen.ratio;
    while (taken.some(([tx, ty]) => Math.abs(tx - x) < 32 * pen.ratio && Math.abs(ty - y) < 13 * pen.ratio)) y += stride;
    taken.push([x, y]);
    pen.text(colour(peak.name ? "text" : "muted"), peak.name ? formula(peak.name) : "?", x, y, "center", 12);
  }
}

function traceChart(channel, other, peaks, gain) {
  const floor = floorOf(channel), shift = other ? floor - floorOf(other) : 0;
  const tables = [other, channel].filter(Boolean).map((each) => [timesOf(each), each.signal.map((v) => (v == null || each === channel ? v : v + shift))]);
  // Magnified, it keeps the whole of a drifting baseline in view, and cuts off the tops.
  const range = (u, least, most) => {
    if (least == null) return [0, 1];
    const seen = peaks.filter((peak) => peak.end_s > u.scales.x.min && peak.start_s < u.scales.x.max);
    const levels = seen.length ? seen.flatMap((peak) => [peak.baseline_start, peak.baseline_end]) : [floor];
    const reach = (most - least) / gain();
    const low = Math.max(least, Math.min(...levels) - reach), high = Math.min(most, Math.max(...levels) + reach);
    return [low - 0.05 * (high - low || 1), high + 0.08 * (high - low || 1)];
  };
  const stroke = (name, width) => ({ stroke: colour(name), width, points: { show: false }, pxAlign: false });
  return chart("Chromatogram", {
    series: [{}, ...(other ? [stroke("aside", 1.25)] : []), stroke("line", 1.5)],
    scales: { x: { time: false }, y: { range } }, padding: [16, 16, 0, 0],
    axes: [axis({ size: 26, space: 64, values: (_, ticks) => ticks.map((at) => `${at} s`) }), valueAxis({ size: 54, space: 44 })],
    cursor: { y: false, points: { show: false }, drag: { dist: 5 } },
    hooks: { draw: [(u) => paintPeaks(u, channel, peaks)] },
  }, uPlot.join(tables), ".tall");
}

function peakTable(run, earlier, focus) {
  const values = (run.result?.quality !== "invalid" && run.result?.values) || {}, named = new Set(run.peaks.map((peak) => peak.name));
  const ppm = (value) => (!value ? "" : value.ppm === 0 && value.limit_ppm ? `< ${brief(value.limit_ppm)}` : amount(value.ppm));
  const start = (gas) => [ppm(values[gas]), values[gas]?.ppm && values[gas].uncertainty_ppm && brief(values[gas].uncertainty_ppm), ppm(earlier?.result.values[gas])];
  const flags = (gas, own = []) => [...new Set([...own, ...(values[gas]?.flags ?? [])])].join(", ").replaceAll("_", " ");
  const rows = run.peaks.map((peak) => {
    const name = peak.name ? formula(peak.name) : "unnamed", before = earlier?.peaks.find((each) => peak.name && each.name === peak.name);
    return [run.channels.length ? h("button.plain", { onclick: () => focus(peak), title: "Zoom to this peak" }, name) : name, ...start(peak.name),
      peak.apex_s.toFixed(1), before && signed(peak.apex_s - before.apex_s, (v) => v.toFixed(1)), amount(peak.area), peak.width_s.toFixed(1), brief(peak.snr), flags(peak.name, peak.flags)];
  });
  for (const gas of inGasOrder(Object.keys(values)).filter((each) => !named.has(each))) rows.push([formula(gas), ...start(gas), "", "", "", "", "", flags(gas)]);
  const headings = ["Gas", "ppm>", "±>", "Earlier, ppm>", "Time, s>", "Shift, s>", "Area>", "Width, s>", "S/N>", "Flags"];
  const used = headings.map((_, i) => rows.some((row) => row[i])), keep = (row) => row.filter((_, i) => used[i]);
  return table(keep(headings), rows.map(keep), run.result ? "This run gave no peaks and no values." : "This run waits for analysis.");
}

function runList(run) {
  const item = (each) => h("a", { href: link({ id: each.id, time: null }), "aria-current": each.id === run.id && "true" },
    moment(each.time), each.kind !== "sample" && tag(each.kind), each.quality !== "good" && tag(each.quality ?? "waiting"));
  const jump = ({ target }) => { if (target.value >= "1970" && target.value !== run.time.slice(0, 16)) location.hash = link({ id: null, time: target.value }); };
  return card("Runs (UTC)", h("input", { type: "datetime-local", "aria-label": "Go to the run nearest to this time", value: run.time.slice(0, 16), onblur: jump, onkeydown: (event) => event.key === "Enter" && jump(event) }),
    h("nav.runs", run.beside.map(item)), h("a.button", { href: link({ id: null, time: null }) }, "Latest"));
}

// The last good run already holds a gas that has crept up, so an older one may be the better comparison.
function comparisons(tank, run) {
  const onset = Math.min(...tank.alarms.map((alarm) => seconds(alarm.since))), now = seconds(run.time);
  return [{ name: null, words: "Last good" }, { name: "month", words: "Month before", time_s: now - 30 * 86400 },
    ...(onset <= now ? [{ name: "alarm", words: "Before alarm", time_s: onset }] : [])];
}

export async function chromatogram(tank, here) {
  const run = await api("run", { tank: tank.name, id: here.id, time: here.time });
  const choices = comparisons(tank, run), over = choices.find((each) => each.name === here.over) ?? choices[0];
  const { last_good } = over.time_s ? await api("run", { tank: tank.name, time: iso(over.time_s) }) : run;
  const earlier = last_good && (await api("run", { id: last_good }));
  const choose = h(".choices", h("small", "Over"), h(".choice", choices.map((each) => h("a", { href: link({ over: each.name }), "aria-current": each === over && "true" }, each.words))));
  return () => {
    let gain = 1;
    const own = (channel) => run.peaks.filter((peak) => peak.channel === channel.name || (channel === run.channels[0] && !run.channels.some((each) => each.name === peak.channel)));
    const charts = run.channels.map((channel) => traceChart(channel, earlier?.channels.find((each) => each.name === channel.name), own(channel), () => gain));
    const setGain = (wanted) => {
      gain = wanted;
      buttons.forEach((button, i) => button.setAttribute("aria-pressed", GAINS[i] === gain));
      for (const { plot } of charts) plot?.setScale("x", { min: plot.data[0][0], max: plot.data[0].at(-1) });
    };
    const buttons = GAINS.map((each) => h("button", { onclick: () => setGain(each) }, each > 1 ? `× ${each}` : "Whole"));
    const focus = (peak) => {
      const box = charts[run.channels.findIndex((channel) => own(channel).includes(peak))];
      setGain(1);
      box.plot.setScale("x", { min: peak.start_s - peak.width_s, max: peak.end_s + peak.width_s });
      box.scrollIntoView({ block: "nearest" });
    };
    setGain(1);
    return h(".split",
      h(".stack",
        h("section.card",
          h("header", h("h3", `${run.kind[0].toUpperCase()}${run.kind.slice(1)} of `, moment(run.time), " UTC", h("small", `run\u00a0${run.id}`), tag(run.result?.quality ?? "waiting")), charts.length > 0 && h(".choice", buttons)),
          run.result?.reasons.map((reason) => h("p.reason", reason)),
          charts.map((box, i) => [charts.length > 1 && h("h4", `Channel ${run.channels[i].name}`), box]),
          run.no_trace ? empty(`This run has no chromatogram: ${run.no_trace}.`) : h("p.hint", key("line", "this run"), earlier && key("aside", [moment(earlier.time), ", at the same level"]), !earlier && h("span", "No earlier good run has a trace."), key("baseline", "baseline"), h("span.mouse", "Drag to zoom.")),
          charts.length > 0 && choose),
        card("Peaks", peakTable(run, earlier, focus))),
      runList(run));
  };
}
