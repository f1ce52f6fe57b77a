// One quantity over time in a card, with its limits, alarms, laboratory results and work.

import { colour, painter } from "./chart.js";
import { h, link } from "./dom.js";
import { t, term } from "./locale.js";
import { around, line, timeChart } from "./period.js";
import { iso, seconds, zoned } from "./times.js";
import { amount, formula, levelOf, limitsOf, shownAmount } from "./words.js";

const MONITOR_WORK = ["bottle-changed", "column-replaced"],
  MONITOR_SERIES = ["carrier_kpa", "oven_c"];
const HEALTH = {
  oil_c: [t`Oil temperature`, "°C"],
  load: [t`Load`, ""],
  water_ppm: [t`Water`, "ppm"],
  water_percent: [t`Water`, t`% of saturation`],
  carrier_kpa: [t`Carrier gas`, "kPa"],
  oven_c: [t`Oven`, "°C"],
};

// The names of these series among the alarms and limits.
const WATER = { water_ppm: "H2O", water_percent: "RS" };

function paintUnder(u, data, gas) {
  const pen = painter(u);
  for (const alarm of data.alarms.filter((each) => each.gas === (WATER[gas] ?? gas))) {
    const from = pen.x(seconds(alarm.raised)),
      to = alarm.cleared ? pen.x(seconds(alarm.cleared)) : pen.right;
    pen.band(
      colour(alarm.level),
      Math.max(from, pen.left),
      Math.min(Math.max(to, from + 2 * pen.ratio), pen.right),
      0.06,
    );
    pen.shape(colour(alarm.level), [
      [from - 4 * pen.ratio, pen.top - 7 * pen.ratio],
      [from + 4 * pen.ratio, pen.top - 7 * pen.ratio],
      [from, pen.top],
    ]);
  }
  for (const at of data.invalid_s.map(pen.x))
    pen.band(colour("muted"), at - pen.ratio, at + pen.ratio, 0.7, pen.bottom - 5 * pen.ratio);
}

function paintOver(u, data, gas, limits) {
  const pen = painter(u),
    size = 5 * pen.ratio;
  for (const [level, value] of limits.filter(([, ppm]) => ppm <= u.scales.y.max))
    pen.line(
      colour(level),
      [pen.left, pen.right].map((x) => [x, Math.round(pen.y(value))]),
      [5, 4],
    );
  let free = Infinity;
  for (const work of [...data.work]
    .reverse()
    .filter((each) => MONITOR_WORK.includes(each.kind) === MONITOR_SERIES.includes(gas))) {
    const at = Math.round(pen.x(seconds(work.time))),
      late = at > pen.right - 85 * pen.ratio;
    pen.line(
      colour("work"),
      [
        [at, pen.top],
        [at, pen.bottom],
      ],
      [2, 3],
    );
    if (at > free) continue;
    pen.text(
      colour("work"),
      term(work.kind, "work"),
      at + (late ? -4 : 4) * pen.ratio,
      pen.top + 12 * pen.ratio,
      late ? "right" : "left",
    );
    free = at - (late ? 170 : 85) * pen.ratio;
  }
  for (const lab of data.lab.filter((each) => each.ppm[gas] != null)) {
    const x = pen.x(seconds(lab.time)),
      y = pen.y(lab.ppm[gas]);
    for (const [paint, r] of [
      ["card", size * 1.35],
      ["lab", size],
    ])
      pen.shape(colour(paint), [
        [x - r, y],
        [x, y - r],
        [x + r, y],
        [x, y + r],
      ]);
  }
}

// From zero, and up to the next limit if that is anywhere near.
function gasRange(values, limits) {
  const most = Math.max(0, ...values),
    next = Math.min(...limits.map(([, value]) => value).filter((value) => value > most));
  return [0, (next < 3 * most || !most) && next < Infinity ? next * 1.15 : most * 1.1 || 1];
}

// Whether the period ends before the tank's present values were read.
export const isPast = (tank, data) => seconds(data.until) <= seconds((tank.shown ?? tank.latest)?.time);

// A reading's chromatogram if it has one, and otherwise a closer look.
const linkAt = (tank, data, time_s) =>
  link(
    tank.has_traces && !data.thinned
      ? { view: "chromatogram", time: iso(time_s), id: null }
      : around(time_s, (seconds(data.until) - seconds(data.since)) / 25),
  );

// The value of one point, and its time.
function pointAt(tank, data, { low, high }, i) {
  const time = zoned(data.time_s[i]);
  return {
    value: low && low[i] !== high[i] ? `${amount(low[i])}–${amount(high[i])}` : amount(high[i]),
    foot: h("a", { href: linkAt(tank, data, data.time_s[i]) }, low ? t`about ${time}` : time),
  };
}

function lastIn(tank, data, name, series) {
  const i = series.high.findLastIndex((value) => value != null),
    lab = data.lab.findLast((each) => each.ppm[name] != null);
  if (i >= 0) return pointAt(tank, data, series, i);
  return lab ? { value: shownAmount(lab, name), foot: zoned(lab.time) } : { value: "?" };
}

// One series in a card. It shows the value under the cursor; or else `now`, the tank's present value with
// its level and a foot; or for an earlier period, the last value in it.
export function seriesCard(tank, data, name, { heading, unit, now, limits = [], log = false }) {
  const isGas = !Object.hasOwn(HEALTH, name),
    series = (isGas ? data.gases : data.health)[name] ?? { high: data.time_s.map(() => null) };
  const { high, low } = series,
    paint = colour(isGas ? "line" : "aside");
  const resting = isPast(tank, data) ? lastIn(tank, data, name, series) : now;
  const value = h("span", resting.value),
    note = h("p.foot", resting.foot);
  const follow = ({ cursor: { idx } }) => {
    const shown = idx == null ? resting : pointAt(tank, data, series, idx);
    value.replaceChildren(h("span", shown.value));
    if (idx != null) note.style.minHeight = `${note.offsetHeight}px`; // so that the charts below stay still
    note.replaceChildren(...h("span", shown.foot).childNodes);
  };
  const open = (u) =>
    u.over.addEventListener("click", (event) => {
      const at = data.time_s[u.cursor.idx];
      if (at != null && event.pointerType !== "touch") location.hash = linkAt(tank, data, at);
    });
  const labs = data.lab.map((lab) => lab.ppm[name] ?? 0),
    range = gasRange([...high, ...labs], limits);
  const spread = (_, least, most) => uPlot.rangeNum((least ?? 0) - 0.5, (most ?? 0) + 0.5, 0.1, true);
  const decades = [0, 1, 10, 100, 1e3, 1e4, 1e5, 1e6];
  const plot = timeChart(
    t`${isGas ? formula(name) : heading} over time`,
    data,
    [data.time_s, high, ...(low ? [low] : [])],
    {
      series: low
        ? [line(paint, { width: 1 }), line(paint, { width: 1 })]
        : [line(paint, { width: isGas ? 1.5 : 1 })],
      bands: low ? [{ series: [1, 2], fill: `${paint}66` }] : [],
      y: log
        ? { distr: 4, asinh: 0.5, range: [0, range[1] * 1.5] }
        : { range: isGas || limits.length ? range : spread },
      yAxis: log
        ? { splits: (u) => decades.filter((each) => each <= u.scales.y.max), filter: (_, ticks) => ticks }
        : {},
      hooks: {
        ready: [open],
        setCursor: [follow],
        drawClear: [(u) => paintUnder(u, data, name)],
        draw: [(u) => paintOver(u, data, name, limits)],
      },
    },
  );
  return h(
    `section.card.series.${resting.level ?? "quiet"}`,
    h("header", h("h3", heading), h(".value", value, h("small", ` ${unit}`))),
    plot,
    note,
  );
}

export function healthCard(tank, data, name, { limits = [], ...more } = {}) {
  const [heading, unit] = HEALTH[name],
    water = WATER[name];
  const believed = tank.last_good ?? (tank.latest?.quality === "invalid" ? null : tank.latest);
  const now = water
    ? { value: amount(tank.water[water]), level: levelOf(tank, water) }
    : { value: amount((MONITOR_SERIES.includes(name) ? tank.latest : believed)?.health[name]), ...more };
  return (
    data.health[name] &&
    seriesCard(tank, data, name, { heading, unit, now, limits: water ? limitsOf(tank, water) : limits })
  );
}
