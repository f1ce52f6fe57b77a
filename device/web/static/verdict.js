// What is said of one tank: its state, what to do and why, its incidents, and its alarms.

import { h, linkTo } from "./dom.js";
import { incidentBanner } from "./incidents.js";
import { listOf, t, term } from "./locale.js";
import { around } from "./period.js";
import { DAY_S, moment, seconds, zoned } from "./times.js";
import { badge, formula, inGasOrder, isLabOnly, mark, sentence } from "./words.js";

export const notice = (state, label, text, ...after) =>
  h(`li.${state}`, mark(state), h("span", h("b", label), " ", text), h("small", after));

const since = (fault) => t`since ${moment(fault.time)}`;

export const faultNotice = (label) => (fault) => notice("unknown", label, fault.text, since(fault));

// Old numbers must not pass for present ones.
export const staleClass = (tank) => (tank.stale || tank.shown?.source === "last good" ? ".old" : "");

function age(tank) {
  if (!tank.latest) return h(".age", h("b", t`No reading yet`));
  return h(
    ".age",
    tank.stale ? h("b.stale", t`Stale: ${tank.age_text} old`) : h("b", t`${tank.age_text} ago`),
    zoned(tank.latest.time),
    isLabOnly(tank) && h("span.tag.lab", t`laboratory samples only`),
    tank.kind_text && h("span.tag.plain", tank.kind_text),
  );
}

const title = (tank, heading, button) =>
  h(
    ".title",
    h(".name", h(heading, h("a", { href: linkTo({ tank: tank.name }) }, tank.name)), badge(tank.state)),
    age(tank),
    button,
  );

function advice(tank, incidents) {
  const reason = (text) => {
    const fault = tank.faults.find((each) => text.includes(each.text));
    return h("li", sentence(text), fault && h("small", " ", since(fault)));
  };
  const isNamed = tank.diagnosis?.fault || tank.diagnosis?.family;
  return h(
    `.advice.${tank.action}`,
    h("p.headline", tank.headline),
    incidents.filter((each) => each.tanks.includes(tank.name)).map(incidentBanner),
    h("ul", tank.reasons.map(reason), isNamed && h("li", t`Diagnosis: ${tank.diagnosis_text}`)),
    tank.notes.map((note) => h("p.hint", sentence(note))),
  );
}

// It leads to that reading's trace, over the last one from before the alarm; or else to the days around it.
export function alarmLink(tank, alarm, time) {
  if (alarm.lab) return [moment(time), h("span.tag.lab", t`laboratory`)];
  const there = tank.has_traces
    ? { view: "chromatogram", time, over: alarm.gas, before: alarm.since }
    : around(seconds(time), 15 * DAY_S);
  return h("a", { href: linkTo({ tank: tank.name, ...there }) }, moment(time));
}

// The reason is as of the reading that raised or last escalated it, so that reading's time comes first.
const alarmNotice = (tank) => (alarm) =>
  notice(
    alarm.level,
    alarmLink(tank, alarm, alarm.time),
    alarm.brief,
    alarm.acknowledged_by && t`acknowledged by ${alarm.acknowledged_by}`,
    Date.parse(alarm.muted_until) > Date.now() && [" ", t`muted until ${moment(alarm.muted_until)}`],
  );

// The worst alarm of each of `most` gases, and whatever doubt the reasons have not told.
function notices(tank, most) {
  const weight = (alarm) => 2 * (alarm.level === "alarm") + (alarm.gas === "C2H2");
  const alarms = [...tank.alarms].sort((a, b) => weight(b) - weight(a));
  const shown = alarms
    .filter((alarm) => alarm === alarms.find((each) => each.gas === alarm.gas))
    .slice(0, most);
  const more = alarms.filter((alarm) => !shown.includes(alarm)),
    moreGases = listOf(inGasOrder(more.map((alarm) => alarm.gas)).map(formula));
  const isNew = (text) => !tank.reasons.some((reason) => reason.includes(text));
  const faults = tank.faults.filter((fault) => isNew(fault.text));
  const doubts = (tank.latest?.reasons ?? []).filter(isNew);
  return h(
    "ul.notices",
    faults.map(faultNotice(t`Instrument fault:`)),
    doubts.length > 0 &&
      tank.latest.quality !== "good" &&
      notice(
        "unknown",
        t`The last reading is ${term(tank.latest.quality, "quality")}:`,
        listOf(doubts, "; "),
      ),
    shown.map(alarmNotice(tank)),
    more.length > 0 &&
      h(
        "li.more",
        h("a", { href: linkTo({ tank: tank.name, view: "log" }) }, t`${more.length} more: ${moreGases}`),
      ),
  );
}

export const verdict = (tank, incidents, { heading, mostAlarms, button }) => [
  title(tank, heading, button),
  advice(tank, incidents),
  notices(tank, mostAlarms),
];

// Where the values come from, unless it is the latest reading.
export function valuesNote({ shown }) {
  if (shown?.source === "last good") return h("p.dated", t`Last good values, from ${zoned(shown.time)}`);
  return shown?.source === "laboratory" && h("p.dated", t`Laboratory sample of ${zoned(shown.time)}`);
}
