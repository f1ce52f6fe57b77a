// Is the monitor sound? Retention drift, carrier gas, calibrations and naming trees.

import { api, card, empty, h, table } from "./dom.js";
import { line, periodBar, periodOf, timeChart } from "./period.js";
import { healthCard } from "./series.js";
import { formula, inGasOrder, moment, signed, tag } from "./words.js";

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

const percent = (value) => (value == null ? "" : `${signed(value, (size) => size.toFixed(1))} %`);

function driftCard(period, drift) {
  const gases = inGasOrder(Object.keys(drift.percent)),
    paint = (i) => PALETTE[i % PALETTE.length];
  const plot = timeChart(
    "Retention drift over time",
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
      `${formula(gas)} ${percent(drift.percent[gas].at(-1)) || "not seen"}`,
    );
  return card(
    ["Retention drift", h("small", "% from the method's times")],
    plot,
    h("p.hint", gases.map(key)),
  );
}

function calibrationTable(models) {
  const gases = inGasOrder(models.flatMap((model) => Object.keys(model.scores)));
  const rows = models.map((model) => [
    moment(model.time),
    tag(model.state),
    ...gases.map((gas) => percent(model.scores[gas] == null ? null : 100 * model.scores[gas])),
    h(".prose", model.reason),
  ]);
  return card(
    ["Calibrations", h("small", "change in response")],
    table(
      ["Time (UTC)", "State", ...gases.map((gas) => `${formula(gas)}>`), "Why"],
      rows,
      "None has been tried since the method's own standard.",
    ),
  );
}

function bottleWords(bottle) {
  return bottle?.days_left == null ? "no forecast yet" : `about ${Math.round(bottle.days_left)} days left`;
}

export async function instrument(tank, here) {
  const [data, history] = await Promise.all(
    ["instrument", "trends"].map((name) => api(name, periodOf(tank, here))),
  );
  const trees = data.trees.map((model) => [
    moment(model.time),
    tag(model.state),
    h("code", model.version),
    h(".prose", model.reason),
  ]);
  return () =>
    h(
      ".stack",
      periodBar(here, history),
      h(
        ".grid.wide",
        healthCard(tank, history, "carrier_kpa", {
          foot: bottleWords(data.bottle),
          limits: data.bottle ? [["alarm", data.bottle.empty_kpa]] : [],
        }),
        healthCard(tank, history, "oven_c", {
          foot:
            data.limits?.oven_c != null &&
            `set to ${data.limits.oven_c} ± ${data.limits.oven_tolerance_c} °C`,
        }),
      ),
      data.drift
        ? [
            driftCard(history, data.drift),
            calibrationTable(data.calibrations),
            card(
              ["Naming trees", h("small", "retrained monthly")],
              table(
                ["Time (UTC)", "State", "Version", "Why"],
                trees,
                "None has been tried since the method's own standard.",
              ),
            ),
          ]
        : empty(
            "This tank's readings come as ppm alone, so there are no peaks, calibrations or trees to show.",
          ),
    );
}
