// A chart for each gas, and the laboratory results and work of the same period.

import { api } from "./api.js";
import { key } from "./chart.js";
import { card, choice, empty, h, linkTo, right, table } from "./dom.js";
import { t, term, zone } from "./locale.js";
import { periodBar, periodOf } from "./period.js";
import { healthCard, isPast, seriesCard } from "./series.js";
import { moment, zoned } from "./times.js";
import { staleClass, valuesNote } from "./verdict.js";
import {
  GASES,
  formula,
  inGasOrder,
  levelOf,
  limitsOf,
  rateOf,
  rateText,
  shownAmount,
  yardsticks,
} from "./words.js";

const PERIODS = { day: t`Over a day`, month: t`Over a month`, year: t`Over a year` };

function gasCard(tank, data, gas, log) {
  const { ml_day, to_limit } = (tank.shown?.ppm[gas] != null && tank.trend_texts[gas]) || {};
  const foot = [
    h("span", rateOf(tank, gas)),
    ml_day && h("span", t`${rateText(ml_day)} mL/day`),
    to_limit && h("span", t`${to_limit} to limit`),
    h("span.yardsticks", yardsticks(tank, gas)),
  ];
  return seriesCard(tank, data, gas, {
    heading: [formula(gas), h("small", GASES.get(gas))],
    unit: "ppm",
    now: { value: shownAmount(tank.shown, gas), level: levelOf(tank, gas), foot },
    limits: limitsOf(tank, gas),
    log,
  });
}

function ratesTable(tank) {
  const periods = Object.keys(PERIODS);
  const cell = (text) => (text ? rateText(text) : h("small", t`not known`));
  const rows = inGasOrder(Object.keys(tank.trends))
    .filter((gas) => gas !== "RS" && periods.some((period) => tank.trend_texts[gas][period]))
    .map((gas) => [formula(gas), ...periods.map((period) => cell(tank.trend_texts[gas][period]))]);
  return (
    rows.length > 0 &&
    card(
      [t`Rates, ppm/day`, tank.shown && h("small", t`up to ${zoned(tank.shown.time)}`)],
      h(".rates", table([t`Gas`, ...Object.values(PERIODS).map(right)], rows)),
    )
  );
}

function labTable(data, gases) {
  const measured = gases.filter((gas) => data.lab.some((lab) => gas in lab.ppm));
  const rows = [...data.lab]
    .reverse()
    .map((lab) => [moment(lab.time), ...measured.map((gas) => shownAmount(lab, gas))]);
  return card(
    t`Laboratory results, ppm`,
    h(".wrapping", table([t`Sampled (${zone})`, ...measured.map(formula).map(right)], rows)),
  );
}

export const workTable = (work) =>
  table(
    [t`Time (${zone})`, t`What`, t`By`, t`Note`],
    work.map((each) => [moment(each.time), term(each.kind, "work"), each.user, h(".prose", each.note)]),
    t`No work is logged.`,
  );

const legend = (tank, data) =>
  h(
    "p.hint",
    key("line", data.thinned ? t`lowest to highest` : t`readings`),
    key("limit", t`present limit`),
    key("raised", t`alarm`),
    key("lab", t`laboratory`),
    key("work", t`work`),
    key("invalid", t`invalid reading`),
    h(
      "span.mouse",
      tank.has_traces && !data.thinned
        ? t`Drag to zoom. Click a reading to see its chromatogram.`
        : t`Drag or click to zoom.`,
    ),
  );

export async function trends(tank, here) {
  const data = await api("trends", periodOf(tank, here)),
    log = here.scale === "log",
    present = !isPast(tank, data);
  const gases = inGasOrder([...Object.keys(data.gases), ...data.lab.flatMap((lab) => Object.keys(lab.ppm))]);
  const scales = [
    [t`Linear`, { scale: null }, !log],
    [t`Log scale`, { scale: "log" }, log],
  ];
  return () =>
    h(
      `.stack${present ? staleClass(tank) : ""}`,
      periodBar(tank, here, data, choice(scales)),
      present ? valuesNote(tank) : h("p.dated", t`An earlier period. The values are the last ones in it.`),
      gases.length
        ? h(
            ".grid",
            gases.map((gas) => gasCard(tank, data, gas, log)),
            ["water_ppm", "water_percent", "oil_c", "load"].map((name) => healthCard(tank, data, name)),
          )
        : empty(t`No valid readings in this period.`),
      legend(tank, data),
      present && ratesTable(tank),
      data.lab.length > 0 && labTable(data, gases),
      data.work.length > 0 && card(t`Work and notes`, workTable([...data.work].reverse())),
      data.later_work > 0 &&
        h(
          "p.more",
          h(
            "a",
            { href: linkTo({ tank: tank.name, view: "log", list: "work" }) },
            t`Work and notes after this period: ${data.later_work}`,
          ),
        ),
      h("p.hint", t`Limits: ${tank.limits.source}`),
    );
}
