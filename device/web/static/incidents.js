// What happened, and whether it is the transformer or the instrument.

import { h, right, table } from "./dom.js";
import { listOf, t, zone } from "./locale.js";
import { moment } from "./times.js";
import { mark, sentence } from "./words.js";

function message(incident, { text, tanks, since, until, count }) {
  const details = [
    incident.tanks.length > 1 && listOf(tanks),
    until && until !== since ? t`${moment(since)} to ${moment(until)}` : moment(since),
    count > 1 && t`${count} times`,
  ];
  return h(
    until ? "li.ended" : "li",
    sentence(text),
    details.map((detail) => detail && h("small", " · ", detail)),
  );
}

// The page is drawn anew every few seconds, and what the reader has opened must stay open.
const opened = new Set();

const folded = (incident, ...summary) =>
  h(
    "details",
    {
      open: opened.has(incident.id) && "",
      ontoggle: ({ target }) => (target.open ? opened.add(incident.id) : opened.delete(incident.id)),
    },
    h("summary", summary),
    h(
      "ul",
      incident.messages.map((each) => message(incident, each)),
    ),
  );

export function incidentBanner(incident) {
  const state = incident.level ?? "unknown",
    user = incident.acknowledged_by;
  return h(
    `section.incident.${state}`,
    h("p", mark(state), h("b", sentence(incident.headline))),
    folded(
      incident,
      t`Incident ${incident.id}, since ${moment(incident.since)}`,
      " · ",
      user ? t`acknowledged by ${user}` : t`not acknowledged`,
    ),
  );
}

const row = (incident) => [
  String(incident.id),
  moment(incident.since),
  incident.until ? moment(incident.until) : h("b", t`not ended`),
  h(".prose.past-incident", folded(incident, sentence(incident.headline))),
];

export const incidentTable = (incidents) =>
  table(
    [right(t`No.`), t`Since (${zone})`, t`Until`, t`What happened`],
    incidents.map(row),
    t`No incidents.`,
  );
