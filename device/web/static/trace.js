// One channel's trace as a chart, with its peaks, baselines and names.

import { axis, chart, colour, onDrag, painter, valueAxis } from "./chart.js";
import { link } from "./dom.js";
import { t } from "./locale.js";
import { formula } from "./words.js";

const LEAST_S = 1;

export const zoomLink = (from_s, to_s, more) =>
  link({ from: from_s.toFixed(2), to: Math.max(to_s, from_s + LEAST_S).toFixed(2), ...more });

// The stretch that the address names, as far as the run has it; otherwise the whole run.
export function traceSpan(channels, { from, to }) {
  const first = Math.min(...channels.map((each) => each.start_s)),
    last = Math.max(...channels.map((each) => each.start_s + (each.signal.length - 1) * each.step_s));
  const span = [Math.max(Number(from), first), Math.min(Number(to), last)];
  return span[0] < span[1] ? span : [first, last];
}

const timesOf = (channel) =>
  channel.signal.map((_, i) => Math.round((channel.start_s + i * channel.step_s) * 1e6) / 1e6);

function floorOf(channel) {
  const sorted = Float64Array.from(channel.signal.filter((value) => value != null)).sort();
  return sorted[Math.floor(sorted.length / 5)] ?? 0;
}

function paintPeaks(u, channel, peaks) {
  const pen = painter(u),
    times = timesOf(channel),
    taken = [];
  for (const peak of peaks) {
    const ends = [
      [pen.x(peak.end_s), pen.y(peak.baseline_end)],
      [pen.x(peak.start_s), pen.y(peak.baseline_start)],
    ];
    const top = [...times.keys()].filter(
      (i) => times[i] >= peak.start_s && times[i] <= peak.end_s && channel.signal[i] != null,
    );
    pen.shape(
      colour(peak.name ? "line" : "muted"),
      [...top.map((i) => [pen.x(times[i]), Math.max(pen.y(channel.signal[i]), pen.top)]), ...ends],
      0.14,
    );
    pen.line(colour("baseline"), ends);
    for (const [x, y] of ends)
      pen.line(colour("baseline"), [
        [x, y - 4 * pen.ratio],
        [x, y + 4 * pen.ratio],
      ]);
  }
  for (const peak of [...peaks].sort((a, b) => !a.name - !b.name)) {
    const share = (peak.apex_s - peak.start_s) / (peak.end_s - peak.start_s || 1),
      x = pen.x(peak.apex_s);
    const level =
      peak.baseline_start + share * (peak.baseline_end - peak.baseline_start) + Math.max(peak.height, 0);
    let y = Math.min(Math.max(pen.y(level) - 4 * pen.ratio, pen.top + 6 * pen.ratio), pen.bottom);
    const stride = (y < pen.top + 50 * pen.ratio ? 14 : -14) * pen.ratio;
    while (taken.some(([tx, ty]) => Math.abs(tx - x) < 32 * pen.ratio && Math.abs(ty - y) < 13 * pen.ratio))
      y += stride;
    taken.push([x, y]);
    pen.text(colour(peak.name ? "text" : "muted"), peak.name ? formula(peak.name) : "?", x, y, "center", 12);
  }
}

export function traceChart(channel, other, peaks, { gain, span }) {
  const floor = floorOf(channel),
    shift = other ? floor - floorOf(other) : 0;
  const tables = [other, channel]
    .filter(Boolean)
    .map((each) => [timesOf(each), each.signal.map((v) => (v == null || each === channel ? v : v + shift))]);
  // Magnified, it keeps the whole of a drifting baseline in view, and cuts off the tops.
  const range = (u, least, most) => {
    if (least == null) return [0, 1];
    const seen = peaks.filter((peak) => peak.end_s > u.scales.x.min && peak.start_s < u.scales.x.max);
    const levels = seen.length ? seen.flatMap((peak) => [peak.baseline_start, peak.baseline_end]) : [floor];
    const reach = (most - least) / gain;
    const low = Math.max(least, Math.min(...levels) - reach),
      high = Math.min(most, Math.max(...levels) + reach);
    return [low - 0.05 * (high - low || 1), high + 0.08 * (high - low || 1)];
  };
  const stroke = (name, width) => ({ stroke: colour(name), width, points: { show: false }, pxAlign: false });
  return chart(
    t`Chromatogram`,
    {
      series: [{}, ...(other ? [stroke("aside", 1.25)] : []), stroke("line", 1.5)],
      scales: { x: { time: false, range: span }, y: { range } },
      padding: [16, 16, 0, 0],
      axes: [
        axis({ size: 26, space: 64, values: (_, ticks) => ticks.map((at) => `${at} s`) }),
        valueAxis({ size: 54, space: 44 }),
      ],
      cursor: { y: false, points: { show: false }, drag: { setScale: false, dist: 5 } },
      hooks: { draw: [(u) => paintPeaks(u, channel, peaks)], setSelect: [onDrag(zoomLink)] },
    },
    uPlot.join(tables),
    ".tall",
  );
}
