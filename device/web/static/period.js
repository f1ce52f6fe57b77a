// Choosing a period, and charts over it.

import { chart, colour, onDrag, timeAxis, valueAxis } from "./chart.js";
import { choice, form, h, link } from "./dom.js";
import { t, zone } from "./locale.js";
import { day, fieldTime, iso, moment, seconds } from "./times.js";
import { isLabOnly } from "./words.js";

const ALL_DAYS = 36500;
const PRESETS = [
  [7, t`Week`],
  [30, t`Month`],
  [90, t`3 months`],
  [365, t`Year`],
  [ALL_DAYS, t`All`],
];
const LEAST_S = 600;

// Laboratory samples are months apart, so a tank with nothing else opens on all of them.
const daysOf = (tank, here) => here.days ?? (isLabOnly(tank) ? ALL_DAYS : 90);

export const periodOf = (tank, here) => ({
  tank: tank.name,
  days: daysOf(tank, here),
  since: here.since,
  until: here.until,
});

export function around(middle_s, reach_s) {
  const half_s = Math.max(reach_s, LEAST_S / 2);
  return { days: null, since: iso(Math.max(0, middle_s - half_s)), until: iso(middle_s + half_s) };
}

const between = (since_s, until_s) => link(around((since_s + until_s) / 2, (until_s - since_s) / 2));

// Moving and zooming without a mouse. `linkOf` gives the address of a stretch.
export function steps(from, to, linkOf) {
  const half = (to - from) / 2;
  const step = (sign, words, early, late) =>
    h("a", { href: linkOf(from + early * half, to + late * half), title: words, "aria-label": words }, sign);
  return h(
    ".choice.steps",
    step("‹", t`Earlier`, -1, -1),
    step("−", t`Zoom out`, -1, 1),
    step("+", t`Zoom in`, 0.5, -0.5),
    step("›", t`Later`, 1, 1),
  );
}

// Both days are included.
function dates(since_s, until_s) {
  const field = (words, time_s) =>
    h("input", { type: "date", required: "", min: "1970-01-02", "aria-label": words, value: day(time_s) });
  return form([field(t`First day`, since_s), field(t`Last day`, until_s - 0.001)], t`Show`, (...days) => {
    const [first, last] = days.sort();
    return between(fieldTime(first), fieldTime(last, 1));
  });
}

export function periodBar(tank, here, data, ...more) {
  const since = seconds(data.since),
    until = seconds(data.until);
  const preset = ([days, words]) => [
    words,
    { days, since: null, until: null },
    !here.since && Number(daysOf(tank, here)) === days,
  ];
  return h(
    ".bar",
    choice(PRESETS.map(preset)),
    steps(since, until, between),
    more,
    dates(since, until),
    h("span.span", t`${moment(since)} to ${moment(until)}`, ` (${zone})`),
  );
}

// A reading between two gaps has no line to lie on, so it gets a dot.
export function line(stroke, more) {
  const lone = (u, i, all) => {
    const values = u.data[i];
    return all
      ? null
      : [...values.keys()].filter((j) => values[j] != null && values[j - 1] == null && values[j + 1] == null);
  };
  return {
    stroke,
    width: 1.5,
    pxAlign: false,
    points: { size: 4, fill: stroke, width: 0, space: 9, filter: lone },
    ...more,
  };
}

// Dragging across any of them narrows the period.
export function timeChart(label, period, columns, { series, y, yAxis, hooks, bands, kind }) {
  return chart(
    label,
    {
      series: [{}, ...series],
      bands,
      scales: { x: { time: false, range: [seconds(period.since), seconds(period.until)] }, y },
      axes: [timeAxis(), valueAxis(yAxis)],
      cursor: {
        y: false,
        sync: { key: "period", filters: { pub: (type) => type.match(/move|leave|enter/) } },
        drag: { setScale: false, dist: 5 },
        points: { size: 7, fill: colour("card"), width: 2 },
      },
      hooks: { ...hooks, setSelect: [onDrag(between)] },
    },
    columns,
    kind,
  );
}
