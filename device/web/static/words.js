// Numbers and names as the page writes them. Rates and forecasts come worded from the server.

import { h } from "./dom.js";
import { t, term } from "./locale.js";

export const GASES = new Map(
  Object.entries({
    H2: t`Hydrogen`,
    CO: t`Carbon monoxide`,
    CO2: t`Carbon dioxide`,
    CH4: t`Methane`,
    C2H4: t`Ethylene`,
    C2H6: t`Ethane`,
    C2H2: t`Acetylene`,
    O2: t`Oxygen`,
    N2: t`Nitrogen`,
    THC: t`Total hydrocarbons`,
    HEAT: t`Heating gas`,
    H2O: t`Water`,
    RS: t`Water, % of saturation`,
  }),
);
export const STATES = { alarm: t`Alarm`, caution: t`Caution`, unknown: t`Unknown`, normal: t`Normal` };

export const inGasOrder = (names) =>
  [...new Set([...GASES.keys(), ...names])].filter((gas) => names.includes(gas));

export const formula = (gas) => (GASES.has(gas) ? gas.replace(/\d/g, (digit) => "₀₁₂₃₄₅₆₇₈₉"[digit]) : gas);

export const brief = (value) => String(Number(value.toPrecision(Math.abs(value) < 10 ? 2 : 3)));

export function amount(value) {
  if (value == null) return "?";
  const size = Math.abs(value);
  return size < 0.1 ? brief(value) : value.toFixed(size < 10 ? 2 : size < 1000 ? 1 : 0);
}

// Of values with their `ppm`, and the gases of which there is `at_least` so much.
export const shownAmount = (values, gas) => [
  values?.at_least.includes(gas) && h("small.least", t`at least`, " "),
  amount(values?.ppm[gas]),
];

export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);

export function signed(value) {
  const size = Math.abs(value).toFixed(1);
  return (Number(size) === 0 ? "" : value < 0 ? "−" : "+") + size;
}

// Each state has a shape and a word as well as a colour.
export const mark = (state) => h(`span.mark.${state}`, { role: "img", "aria-label": STATES[state] });

export const badge = (state) => h(`span.badge.${state}`, h(`span.mark.${state}`), STATES[state]);

const TONES = {
  invalid: "alarm",
  refused: "caution",
  suspect: "caution",
  "in use": "normal",
  good: "normal",
};

export const tag = (code, kind) => h(`span.tag.${TONES[code] ?? "plain"}`, term(code, kind));

// A rate that is clear of its uncertainty is bold.
export function rateText(text) {
  const [rate, uncertainty] = text.split(" +/-");
  return h("span.rate", h(Math.abs(rate) > Number(uncertainty) ? "b" : "span", rate), ` ± ${uncertainty}`);
}

// A gas with no value has no rate to show, whatever it had before.
export function rateOf(tank, gas) {
  const trend = tank.trends[gas],
    text = tank.trend_texts[gas]?.ppm_day;
  if (tank.shown?.ppm[gas] == null) return t`no value`;
  return [
    text ? t`${rateText(text)} ppm/day` : trend && t`no rate yet`,
    trend?.unconfirmed && [" ", h("span.tag.caution", t`may be rising`)],
  ];
}

export const isLabOnly = (tank) => tank.shown?.source === "laboratory";

export function levelOf(tank, gas) {
  const levels = tank.alarms.filter((alarm) => alarm.gas === gas).map((alarm) => alarm.level);
  return levels.includes("alarm") ? "alarm" : (levels[0] ?? "quiet");
}

export function limitsOf(tank, gas) {
  const limit = tank.limits.gases[gas] ?? {};
  return [
    ["caution", limit.caution_ppm],
    ["alarm", limit.alarm_ppm],
  ].filter(([, ppm]) => ppm != null);
}

// What a gas is judged against. A rise raises an alarm below any limit, so it needs its baseline.
export function yardsticks(tank, gas) {
  const baseline_ppm = tank.trends[gas]?.baseline_ppm,
    hasRisen = tank.alarms.some((alarm) => alarm.gas === gas && alarm.rule === "rise" && !alarm.lab);
  return [
    hasRisen && baseline_ppm != null && t`baseline ${amount(baseline_ppm)}`,
    ...limitsOf(tank, gas).map(([level, ppm]) => (level === "alarm" ? t`alarm ${ppm}` : t`caution ${ppm}`)),
  ].map((text) => text && h("span", text));
}
