// Who did what, and when. It opens on the newest rows of every list; one list alone has pages.

import { api } from "./api.js";
import { card, choice, h, link, revealView, right, table } from "./dom.js";
import { incidentTable } from "./incidents.js";
import { t, term, zone } from "./locale.js";
import { moment } from "./times.js";
import { workTable } from "./trends.js";
import { alarmLink } from "./verdict.js";
import { badge, formula } from "./words.js";

const FIRST_ROWS = 10,
  PAGE_ROWS = 50;

function change({ kind, time, user, level, muted_until }) {
  const words = {
    raised: t`raised as ${term(level, "level")}`,
    escalated: t`escalated to ${term(level, "level")}`,
    eased: t`eased to ${term(level, "level")}`,
    acknowledged: t`acknowledged by ${user}`,
    muted: muted_until ? t`muted by ${user} until ${moment(muted_until)}` : t`mute ended by ${user}`,
    cleared: user ? t`cleared by ${user}` : t`cleared`,
  };
  return h("li", moment(time), " ", words[kind]);
}

const alarmTable = (alarms, tank) =>
  table(
    [right(t`No.`), t`Raised (${zone})`, t`Level`, t`Gas`, t`State`, t`Reason and history`],
    alarms.map((alarm) => [
      String(alarm.id),
      alarmLink(tank, alarm, alarm.raised),
      badge(alarm.level),
      formula(alarm.gas),
      alarm.cleared ? t`cleared` : h("b", t`active`),
      h(".prose", alarm.reason, h("ul.changes", alarm.changes.map(change))),
    ]),
    t`No alarms.`,
  );

const labTable = (events) =>
  table(
    [t`Entered (${zone})`, t`What happened`],
    events.map((event) => [moment(event.time), h(".prose", event.text)]),
    t`No laboratory result was typed in. Imports are among the events.`,
  );

const eventTable = (events) =>
  table(
    [t`Time (${zone})`, t`Monitor`, t`Kind`, t`What happened`],
    events.map((each) => [
      moment(each.time),
      each.monitor === "(files)" ? t`(files)` : each.monitor,
      term(each.kind, "event"),
      h(".prose", each.text),
    ]),
    t`No events.`,
  );

const LISTS = [
  { name: "incidents", title: t`Incidents`, tableOf: incidentTable },
  { name: "alarms", title: t`Alarms`, tableOf: alarmTable },
  { name: "lab", title: t`Laboratory`, tableOf: labTable },
  { name: "work", title: t`Work and notes`, tableOf: workTable },
  { name: "events", title: t`Events`, tableOf: eventTable },
];

function eventFilters(here, kinds) {
  const option = (kind, words) => h("option", { value: kind, selected: kind === here.kind }, words);
  const onchange = ({ target }) =>
    (location.hash = link({ list: "events", kind: target.value || null, page: null }));
  return h(
    ".bar",
    choice([
      [t`This tank`, { of: null, page: null }, !here.of],
      [t`Whole device`, { of: "device", page: null }, Boolean(here.of)],
    ]),
    h(
      "select",
      { "aria-label": t`Kind`, onchange },
      option("", t`All kinds`),
      kinds.map((kind) => option(kind, term(kind, "event"))),
    ),
  );
}

function pager(list, page, hasMore) {
  const to = (words, wanted) =>
    h("a.button", { href: link({ list, page: wanted }), onclick: revealView }, words);
  return h(
    ".bar.pager",
    page > 1 && to(t`Newer`, page - 1),
    hasMore && to(page ? t`Older` : t`More`, page + 1),
  );
}

export async function log(tank, here) {
  const chosen = LISTS.find((list) => list.name === here.list),
    page = chosen ? Number(here.page ?? 1) : 0;
  const data = await api("log", {
    tank: tank.name,
    rows: chosen ? PAGE_ROWS : FIRST_ROWS,
    page: page || 1,
    kind: here.kind,
    own: !here.of,
  });
  const listCard = ({ name, title, tableOf }) =>
    card(
      [title, page > 1 && h("small", t`page ${page}`)],
      name === "events" && eventFilters(here, data.kinds),
      tableOf(data[name], tank),
      pager(name, page, data.more.includes(name)),
    );
  const filter = (list) => [list?.title ?? t`All`, { list: list?.name, page: null }, list === chosen];
  return () =>
    h(
      ".stack",
      h(".bar", choice([undefined, ...LISTS].map(filter))),
      (chosen ? [chosen] : LISTS).map(listCard),
    );
}
