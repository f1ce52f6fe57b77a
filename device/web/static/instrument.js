// Is the monitor sound? Retention drift, carrier gas, calibrations and naming trees.

import { api } from "./api.js";
import { card, empty, h, right, table } from "./dom.js";
import { t, zone } from "./locale.js";
import { line, periodBar, periodOf, timeChart } from "./period.js";
import { healthCard } from "./series.js";
import { day, moment } from "./times.js";
import { formula, inGasOrder, signed, tag } from "./words.js";

const PALETTE = [
  "#2f7fe0",
  "#e08a1e",
  "#16a085",
  "#a765d6",
  "#8a9a2b",
  "#7a8699",
  "#d6457f",
  "#2bb3d6",
  "#a0714f",
];

const NONE_TRIED = t`None has been tried since the method's own standard gas run.`;

const percent = (value) => (value == null ? "" : `${signed(value)} %`);

export const hasInstrument = ({ has_traces, latest }) =>
  has_traces || latest?.health.carrier_kpa != null || latest?.health.oven_c != null;

// A gas that the oil does not hold has no peak, so it has no line and no key.
function driftCard(period, drift) {
  const lastSeen = (gas) => drift.percent[gas].findLastIndex((value) => value != null);
  const gases = inGasOrder(Object.keys(drift.percent)).filter((gas) => lastSeen(gas) >= 0),
    paint = (i) => PALETTE[i % PALETTE.length];
  const plot = timeChart(
    t`Retention drift`,
    period,
    [drift.time_s, ...gases.map((gas) => drift.percent[gas])],
    {
      series: gases.map((_, i) => line(paint(i), { points: { show: false }, spanGaps: false })),
      kind: ".middling",
      y: { range: (_, least, most) => [Math.min(least ?? 0, -1) * 1.1, Math.max(most ?? 0, 1) * 1.1] },
    },
  );
  const key = (gas, i) =>
    h(
      "span.key",
      h("i.line", { style: { color: paint(i) } }),
      `${formula(gas)} ${percent(drift.percent[gas][lastSeen(gas)])}`,
      drift.percent[gas].at(-1) == null && [" · ", t`last peak on ${day(drift.time_s[lastSeen(gas)])}`],
    );
  return card(
    [t`Retention drift`, h("small", t`% from the method's times`)],
    gases.length ? [plot, h("p.hint", gases.map(key))] : empty(t`No peaks in this period.`),
  );
}

function calibrationTable(models) {
  const gases = inGasOrder(models.flatMap((model) => Object.keys(model.scores)));
  const rows = models.map((model) => [
    moment(model.time),
    tag(model.state, "model"),
    ...gases.map((gas) => percent(model.scores[gas] == null ? null : 100 * model.scores[gas])),
    h(".prose", model.reason),
  ]);
  return card(
    [t`Calibrations`, h("small", t`change in response`)],
    table([t`Time (${zone})`, t`State`, ...gases.map(formula).map(right), t`Why`], rows, NONE_TRIED),
  );
}

function treeTable(models) {
  const rows = models.map((model) => [
    moment(model.time),
    tag(model.state, "model"),
    h("code", model.version),
    h(".prose", model.reason),
  ]);
  return card(
    [t`Naming trees`, h("small", t`retrained monthly`)],
    table([t`Time (${zone})`, t`State`, t`Version`, t`Why`], rows, NONE_TRIED),
  );
}

export async function instrument(tank, here) {
  const [data, history] = await Promise.all(
    ["instrument", "trends"].map((name) => api(name, periodOf(tank, here))),
  );
  const { oven_c, oven_tolerance_c } = data.limits ?? {};
  return () =>
    h(
      ".stack",
      periodBar(tank, here, history),
      h(
        ".grid.wide",
        healthCard(tank, history, "carrier_kpa", {
          foot: data.bottle_text,
          level: data.bottle_low ? "caution" : "quiet",
          limits: data.bottle ? [["alarm", data.bottle.empty_kpa]] : [],
        }),
        healthCard(tank, history, "oven_c", {
          foot: oven_c != null && t`set to ${oven_c} ± ${oven_tolerance_c} °C`,
        }),
      ),
      data.drift && [
        driftCard(history, data.drift),
        calibrationTable(data.calibrations),
        treeTable(data.trees),
      ],
    );
}
