// A chart for each gas, and the laboratory results and work of the same period.

import { key } from "./chart.js";
import { api, card, empty, h, link, table } from "./dom.js";
import { periodBar, periodOf } from "./period.js";
import { healthCard, seriesCard } from "./series.js";
import {
  GASES,
  amount,
  brief,
  duration,
  formula,
  inGasOrder,
  isClear,
  levelOf,
  moment,
  rate,
} from "./words.js";

function gasCard(tank, data, gas, log) {
  const trend = tank.trends[gas],
    limit = tank.limits.gases[gas] ?? {};
  const limits = [
    ["caution", limit.caution_ppm],
    ["alarm", limit.alarm_ppm],
  ].filter(([, ppm]) => ppm != null);
  const foot = [
    h(
      "span",
      rate(trend, true),
      isClear(trend) && trend.rate_ml_day != null && `, ${brief(trend.rate_ml_day)} mL/day`,
    ),
    h(
      "span",
      trend?.days_to_limit != null && trend.days_to_limit < 365
        ? `limit in ${duration(trend.days_to_limit * 86400)}`
        : limits.map(([level, ppm]) => `${level} ${ppm}`).join(" · "),
    ),
  ];
  return seriesCard(data, gas, {
    heading: [formula(gas), h("small", GASES.get(gas))],
    unit: "ppm",
    latest: tank.ppm[gas],
    foot,
    log,
    level: levelOf(tank, gas),
    limits,
  });
}

function labTable(data, gases) {
  const rows = [...data.lab]
    .reverse()
    .map((lab) => [moment(lab.time), ...gases.map((gas) => amount(lab.ppm[gas]))]);
  return card(
    "Laboratory results, ppm",
    table(["Sampled (UTC)", ...gases.map((gas) => `${formula(gas)}>`)], rows),
  );
}

export const workTable = (work) =>
  card(
    "Work and notes",
    table(
      ["Time (UTC)", "What", "By", "Note"],
      work.map((each) => [moment(each.time), each.kind.replace("-", " "), each.user, h(".prose", each.note)]),
      "No work is logged.",
    ),
  );

export async function trends(tank, here) {
  const data = await api("trends", periodOf(tank, here)),
    log = here.scale === "log";
  const gases = inGasOrder([...Object.keys(data.gases), ...data.lab.flatMap((lab) => Object.keys(lab.ppm))]);
  const scale = (name, words) =>
    h("a", { href: link({ scale: name }), "aria-current": log === (name === "log") && "true" }, words);
  return () =>
    h(
      `.stack${tank.stale ? ".stale" : ""}`,
      periodBar(here, data, h(".choice", scale(null, "Linear"), scale("log", "Log scale"))),
      gases.length
        ? h(
            ".grid",
            gases.map((gas) => gasCard(tank, data, gas, log)),
            ["oil_c", "water_ppm"].map((name) => healthCard(tank, data, name)),
          )
        : empty("No valid readings in this period."),
      h(
        "p.hint",
        key("line", data.thinned ? "lowest to highest" : "readings"),
        key("limit", "limit"),
        key("raised", "alarm"),
        key("lab", "laboratory"),
        key("work", "work"),
        key("invalid", "invalid reading"),
        h(
          "span.mouse",
          `Drag to zoom; click to ${data.thinned ? "come closer" : "see a run's chromatogram"}.`,
        ),
      ),
      data.lab.length > 0 && labTable(data, gases),
      data.work.length > 0 && workTable([...data.work].reverse()),
      h("p.hint", `Limits: ${tank.limits.source}.`),
    );
}
