// Every tank at a glance, worst first.

import { api, card, h, linkTo, svg } from "./dom.js";
import {
  amount,
  badge,
  duration,
  formula,
  inGasOrder,
  levelOf,
  mark,
  moment,
  rate,
  seconds,
} from "./words.js";

const SPARK_DAYS = 30;
const histories = new Map();

const notice = (state, label, text, ...after) =>
  h(`li.${state}`, mark(state), h("span", h("b", label), " ", text), h("small", after));

const faultNotice = (label) => (fault) => notice("unknown", label, fault.text, "since ", moment(fault.time));

// The reason is as of the reading that raised it, so that time comes first, and leads to that reading's trace.
function alarmNotice(alarm) {
  const muted = Date.parse(alarm.muted_until) > Date.now() && [" muted until ", moment(alarm.muted_until)];
  const when = h(
    "a",
    { href: linkTo({ tank: alarm.tank, view: "chromatogram", time: alarm.time }) },
    moment(alarm.time),
  );
  return notice(
    alarm.level,
    when,
    alarm.reason,
    alarm.acknowledged_by && `acknowledged by ${alarm.acknowledged_by}`,
    muted,
  );
}

export function notices(tank, most) {
  const weight = (alarm) => 2 * (alarm.level === "alarm") + (alarm.gas === "C2H2");
  const alarms = [...tank.alarms].sort((a, b) => weight(b) - weight(a));
  const shown = alarms
    .filter((alarm) => alarm === alarms.find((each) => each.gas === alarm.gas))
    .slice(0, most);
  const more = alarms.filter((alarm) => !shown.includes(alarm)),
    gases = (names) => inGasOrder(names).map(formula).join(", ");
  const { quality, reasons } = tank.latest ?? {},
    told = tank.faults.map((fault) => fault.text);
  const doubt = quality && quality !== "good" && !told.includes(reasons.join("; "));
  const waiting = Object.keys(tank.trends).filter((gas) => tank.trends[gas].unconfirmed);
  return h(
    "ul.notices",
    tank.faults.map(faultNotice("Instrument fault:")),
    doubt && notice("unknown", `The last reading is ${quality}:`, reasons.join("; ")),
    waiting.length > 0 &&
      notice(
        "unknown",
        "Unconfirmed:",
        `the last reading of ${gases(waiting)} would raise an alarm, if the next agrees`,
      ),
    shown.map(alarmNotice),
    more.length > 0 &&
      h(
        "li.more",
        h(
          "a",
          { href: linkTo({ tank: tank.name, view: "log" }) },
          `${more.length} more: ${gases(more.map((alarm) => alarm.gas))}`,
        ),
      ),
  );
}

export function title(tank, heading, action) {
  const fault = tank.latest?.diagnosis?.fault;
  const age = tank.latest
    ? [
        h("b", tank.stale ? `Stale: ${duration(tank.age_s)} old` : `${duration(tank.age_s)} ago`),
        h("span", moment(tank.latest.time), " UTC"),
      ]
    : h("b", "No reading yet");
  return h(
    ".title",
    h(".name", h(heading, h("a", { href: linkTo({ tank: tank.name }) }, tank.name)), badge(tank.state)),
    h(".age", age),
    action,
    fault && h("p.finding", tank.diagnosis_text),
  );
}

export function siteHead(site, lost) {
  const count = (state) => site.tanks.filter((tank) => tank.state === state).length,
    total = site.tanks.length;
  const parts = [
    ["alarm", "in alarm"],
    ["caution", "in caution"],
    ["unknown", "unknown"],
    ["normal", "normal"],
  ];
  return h(
    ".site-head",
    h(
      ".title",
      h("h1", `${total} ${total === 1 ? "tank" : "tanks"}`),
      h(
        ".counts",
        parts
          .filter(([state]) => count(state))
          .map(([state, words]) => h("span", mark(state), `${count(state)} ${words}`)),
      ),
      total > 0 && h("a.button", { href: "report" }, "Report"),
    ),
    h(
      "ul.notices",
      site.faults.map(faultNotice("Device fault:")),
      lost != null && notice("unknown", "No such tank:", lost),
      site.waiting > 2 && notice("unknown", "", `${site.waiting} runs wait for analysis`),
    ),
  );
}

// From zero, and to at least a tenth of the limit, so that noise does not pass for a trend.
function spark(history, gas, limit_ppm) {
  const high = history.gases[gas]?.high ?? [],
    top = Math.max((limit_ppm ?? 0) / 10, ...high) * 1.15 || 1,
    until = seconds(history.until);
  const strokes = high.map((ppm, i) => {
    if (ppm == null) return "";
    const x = 100 - (100 * (until - history.time_s[i])) / (SPARK_DAYS * 86400);
    return `${high[i - 1] == null ? "M" : "L"}${x.toFixed(1)} ${(29 - (28 * ppm) / top).toFixed(1)}h0`;
  });
  return svg(
    "svg",
    { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true },
    svg("path", { d: strokes.join("") }),
  );
}

function tile(tank, history, gas) {
  const limit = tank.limits.gases[gas],
    limit_ppm = limit?.alarm_ppm ?? limit?.caution_ppm;
  return h(
    `.tile.${levelOf(tank, gas)}`,
    h(".gas", h("b", formula(gas)), limit_ppm != null && h("small", `limit ${limit_ppm}`)),
    h(".value", amount(tank.ppm[gas]), h("small", " ppm")),
    spark(history, gas, limit_ppm),
    h("small", rate(tank.trends[gas])),
  );
}

async function historyOf(tank) {
  if (histories.get(tank.name)?.run !== tank.latest.run) {
    histories.set(tank.name, {
      run: tank.latest.run,
      ...(await api("trends", { tank: tank.name, days: SPARK_DAYS, points: 120 })),
    });
  }
}

export async function overview(site) {
  for (const tank of site.tanks) if (tank.latest) await historyOf(tank);
  const tiles = (tank) =>
    inGasOrder(Object.keys(tank.ppm)).map((gas) => tile(tank, histories.get(tank.name), gas));
  return () =>
    h(
      ".stack",
      site.tanks.map((tank) =>
        h(
          `article.card.tank.${tank.state}${tank.stale ? ".stale" : ""}`,
          title(tank, "h2"),
          notices(tank, 3),
          tank.latest && h("a.tiles", { href: linkTo({ tank: tank.name }) }, tiles(tank)),
        ),
      ),
      site.others.length > 0 &&
        card(
          ["Other tanks", h("small", "stored, but not in the settings")],
          h(
            ".choices",
            site.others.map((tank) => h("a.button.other", { href: linkTo({ tank: tank.name }) }, tank.name)),
          ),
        ),
      h(
        "p.hint",
        `Small charts show ${SPARK_DAYS} days, from zero. This page only reads; changes are made with the dgamon command.`,
      ),
    );
}
