// Every tank at a glance, worst first.

import { api } from "./api.js";
import { card, h, linkTo, svg, table } from "./dom.js";
import { t } from "./locale.js";
import { DAY_S, seconds } from "./times.js";
import { faultNotice, notice, staleClass, valuesNote, verdict } from "./verdict.js";
import {
  STATES,
  amount,
  badge,
  formula,
  inGasOrder,
  levelOf,
  limitsOf,
  mark,
  rateOf,
  sentence,
  shownAmount,
  yardsticks,
} from "./words.js";

const SPARK_DAYS = 30;
const histories = new Map();

// What is wrong with the device or a monitor, rather than with one tank.
export const siteNotices = (site, ...more) =>
  h(
    "ul.notices",
    !site.daemon_running &&
      notice(
        "unknown",
        t`The daemon is not running.`,
        t`This page shows stored readings. No new ones arrive.`,
      ),
    site.faults.map(faultNotice(t`Device fault:`)),
    Object.entries(site.low_bottles).map(([monitor, left]) =>
      notice("caution", t`Carrier gas of ${monitor}: ${left}.`, t`Change the bottle.`),
    ),
    more,
  );

export function siteHead(site, lost) {
  const total = site.tanks.length;
  const count = (state) => {
    const { length } = site.tanks.filter((tank) => tank.state === state);
    return length > 0 && h("span", mark(state), t`${STATES[state]}: ${length}`);
  };
  return h(
    ".site-head",
    h(
      ".title",
      h("h1", total === 1 ? t`1 tank` : t`${total} tanks`),
      h(".counts", Object.keys(STATES).map(count)),
      total > 0 && h("a.button", { href: "report" }, t`Report`),
    ),
    siteNotices(
      site,
      lost != null && notice("unknown", t`No such tank:`, lost),
      site.waiting > 2 && notice("unknown", "", t`${site.waiting} runs wait for analysis`),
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
    const x = 100 - (100 * (until - history.time_s[i])) / (SPARK_DAYS * DAY_S);
    return `${high[i - 1] == null ? "M" : "L"}${x.toFixed(1)} ${(29 - (28 * ppm) / top).toFixed(1)}h0`;
  });
  return (
    high.length > 0 &&
    svg(
      "svg",
      { viewBox: "0 0 100 30", preserveAspectRatio: "none", "aria-hidden": true },
      svg("path", { d: strokes.join("") }),
    )
  );
}

const tile = (tank, history, gas) =>
  h(
    `.tile.${levelOf(tank, gas)}`,
    h("b", formula(gas)),
    h(".value", shownAmount(tank.shown, gas), h("small", " ppm")),
    spark(history, gas, limitsOf(tank, gas).at(-1)?.[1]),
    h("small", rateOf(tank, gas)),
    h("small.yardsticks", yardsticks(tank, gas)),
  );

function waterTile(tank, history) {
  const { H2O: ppm, RS: percent } = tank.water,
    levels = ["H2O", "RS"].map((name) => levelOf(tank, name));
  const [series, value, unit] = ppm == null ? ["water_percent", percent, "%"] : ["water_ppm", ppm, "ppm"];
  return h(
    `.tile.${["alarm", "caution"].find((level) => levels.includes(level)) ?? "quiet"}`,
    h("b", t`Water`),
    h(".value", amount(value), h("small", ` ${unit}`)),
    spark({ ...history, gases: history.health }, series),
    h("small", percent != null && t`${Math.round(percent)} % of saturation`),
  );
}

async function loadHistory(tank) {
  const { run } = tank.latest;
  if (histories.get(tank.name)?.run !== run) {
    histories.set(tank.name, {
      run,
      ...(await api("trends", { tank: tank.name, days: SPARK_DAYS, points: 120 })),
    });
  }
}

function tankCard(tank, incidents) {
  const history = histories.get(tank.name),
    tiles = inGasOrder(Object.keys(tank.shown?.ppm ?? {})).map((gas) => tile(tank, history, gas));
  if (Object.keys(tank.water).length) tiles.push(waterTile(tank, history));
  return h(
    `article.card.tank.${tank.state}${staleClass(tank)}`,
    verdict(tank, incidents, { heading: "h2", mostAlarms: 3 }),
    valuesNote(tank),
    tiles.length > 0 && h("a.tiles", { href: linkTo({ tank: tank.name }) }, tiles),
  );
}

function tankList(title, tanks) {
  const row = (tank) => [
    h("a", { href: linkTo({ tank: tank.name }) }, tank.name),
    badge(tank.state),
    h(".prose", h("b", tank.headline), h("p", sentence(tank.reasons[0]))),
  ];
  return tanks.length > 0 && card(title, table([t`Tank`, t`State`, t`What to do`], tanks.map(row)));
}

export async function overview(site) {
  const whole = site.tanks.filter((tank) => tank.limits); // the rest come as one line each
  await Promise.all(whole.filter((tank) => tank.shown).map(loadHistory));
  return () =>
    h(
      ".stack",
      whole.map((tank) => tankCard(tank, site.incidents)),
      tankList(t`More tanks`, site.tanks.slice(whole.length)),
      tankList([t`Other tanks`, h("small", t`stored, but not in the settings`)], site.others),
      h("p.hint", t`Small charts show ${SPARK_DAYS} days, and start from zero.`),
    );
}
