// Every tank at a glance, worst first.

import { api, h, linkTo, svg } from "./dom.js";
import { amount, badge, duration, formula, inGasOrder, levelOf, mark, moment, rate, seconds } from "./words.js";

const SPARK_DAYS = 30;
const histories = new Map();

const notice = (state, label, text, ...after) => h(`li.${state}`, mark(state), h("span", h("b", label), " ", text), h("small", after));

const faultNotice = (label) => (fault) => notice("unknown", label, fault.text, "since ", moment(fault.time));

function alarmNotice(alarm) {
  const muted = Date.parse(alarm.muted_until) > Date.now() && ["muted until ", moment(alarm.muted_until), " · "];
  const seen = alarm.acknowledged_by && `acknowledged by ${alarm.acknowledged_by} · `;
  return notice(alarm.level, "", alarm.reason, seen, muted, moment(alarm.time));
}

export function notices(tank, most = 3) {
  const alarms = tank.alarms.toSorted((a, b) => (b.level === "alarm") - (a.level === "alarm") || (b.gas === "C2H2") - (a.gas === "C2H2"));
  const { quality, reasons } = tank.latest ?? {}, told = tank.faults.map((fault) => fault.text), more = alarms.slice(most);
  const doubt = quality && quality !== "good" && !told.includes(reasons.join("; "));
  const others = [...new Set(more.map((alarm) => formula(alarm.gas)))].join(", ");
  return h("ul.notices",
    tank.faults.map(faultNotice("Instrument fault:")),
    doubt && notice("unknown", `The last reading is ${quality}:`, reasons.join("; ")),
    alarms.slice(0, most).map(alarmNotice),
    more.length > 0 && h("li.more", h("a", { href: linkTo({ tank: tank.name, view: "log" }) }, `${more.length} more: ${others}`)));
}

export function title(tank, heading, action) {
  const fault = tank.latest?.diagnosis?.fault;
  const age = tank.latest ? [h("b", tank.stale ? `Stale: ${duration(tank.age_s)} old` : `${duration(tank.age_s)} ago`), h("span", moment(tank.latest.time), " UTC")] : h("b", "No reading yet");
  return h(".title",
    h(".name", h(heading, h("a", { href: linkTo({ tank: tank.name }) }, tank.name)), badge(tank.state)),
    h(".age", age), action, fault && h("p.finding", tank.diagnosis_text));
}

export function siteHead(site, lost) {
  const count = (state) => site.tanks.filter((tank) => tank.state === state).length, total = site.tanks.length;
  const parts = [["alarm", "in alarm"], ["caution", "in caution"], ["unknown", "unknown"], ["normal", "normal"]];
  return h(".site-head",
    h(".title", h("h1", `${total} ${total === 1 ? "tank" : "tanks"}`),
      h(".counts", parts.filter(([state]) => count(state)).map(([state, words]) => h("span", mark(state), `${count(state)} ${words}`))),
      total > 0 && h("a.button", { href: "report" }, "Report")),
    h("ul.notices", site.faults.map(faultNotice("Device fault:")),
      lost != null && notice("unknown", "No such tank:", lost),
      site.waiting > 2 && notice("unknown", "", `${site.waiting} runs wait for analysis`)));
}

// From zero, so that noise does not pass for a trend.
function spark(history, gas) {
  const high = history.gases[gas]?.high ?? [], top = Math.max(...high) * 1.15 || 1, until = seconds(history.until);
  const strokes = high.map((ppm, i) => {
    if (ppm == null) return "";
    const x = 100 - (100 * (until - history.time_s[i])) / (SPARK_DAYS * 86400);
    return `${high[i - 1] == null ? "M" : "L"}${x.toFixed(1)} ${(29 - (28 * ppm) / top).toFixed(1)}h0`;
  });
  return svg("svg", { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true }, svg("path", { d: strokes.join("") }));
}

function tile(tank, history, gas) {
  const limit = tank.limits.gases[gas], limit_ppm = limit?.alarm_ppm ?? limit?.caution_ppm;
  return h(`.tile.${levelOf(tank, gas)}`,
    h(".gas", h("b", formula(gas)), limit_ppm != null && h("small", `limit ${limit_ppm}`)),
    h(".value", amount(tank.latest.ppm[gas]), h("small", " ppm")), spark(history, gas), h("small", rate(tank.trends[gas])));
}

async function historyOf(tank) {
  if (histories.get(tank.name)?.run !== tank.latest.run) {
    histories.set(tank.name, { run: tank.latest.run, ...(await api("trends", { tank: tank.name, days: SPARK_DAYS, points: 60 })) });
  }
}

export async function overview(site) {
  for (const tank of site.tanks) if (tank.latest) await historyOf(tank);
  const tiles = (tank) => inGasOrder(Object.keys(tank.latest.ppm)).map((gas) => tile(tank, histories.get(tank.name), gas));
  return () => h(".stack",
    site.tanks.map((tank) => h(`article.card.tank.${tank.state}${tank.stale ? ".stale" : ""}`,
      title(tank, "h2"), notices(tank), tank.latest && h("a.tiles", { href: linkTo({ tank: tank.name }) }, tiles(tank)))),
    h("p.hint", `Small charts show ${SPARK_DAYS} days, from zero. This page only reads; changes are made with the dgamon command.`));
}
