// Times are in seconds since 1970, or ISO text. They are shown in the site's zone, never the browser's.

import { h } from "./dom.js";
import { language, offsets } from "./locale.js";

export const DAY_S = 86400;
const MONTH_S = 2629746; // on average

export const seconds = (time) => (typeof time === "number" ? time : Date.parse(time) / 1000);

export const iso = (time_s) => new Date(time_s * 1000).toISOString();

const offsetAt = (time_s) => (offsets.findLast(([since_s]) => since_s <= time_s) ?? offsets[0])[1];

// A wall time is what the site's clocks show, counted as if it were UTC.
const toWall = (time) => seconds(time) + offsetAt(seconds(time));
const fromWall = (wall_s) => wall_s - offsetAt(wall_s - offsetAt(wall_s));

// To and from the value of a date field.
export const fieldText = (time) => iso(toWall(time)).slice(0, 16);
export const fieldTime = (text, moreDays = 0) =>
  fromWall(seconds(`${text.includes("T") ? text : `${text}T00:00`}Z`) + moreDays * DAY_S);

export const day = (time) => fieldText(time).slice(0, 10);

// For use under a heading that names the zone.
export const moment = (time) => h("time", fieldText(time).replace("T", " "));

// With its offset, as the server's sentences write it.
export function zoned(time) {
  const offset_s = offsetAt(seconds(time));
  const size = iso(Math.abs(offset_s))
    .slice(11, 16)
    .replace(/^0|:00$/g, "");
  return h("time", moment(time).textContent, " UTC", offset_s && `${offset_s < 0 ? "-" : "+"}${size}`);
}

export const TICK_STEPS_S = [
  ...[1, 5, 15, 30, 60, 180, 360, 720].map((minutes) => 60 * minutes),
  ...[1, 2, 4, 7, 14].map((days) => days * DAY_S),
  ...[1, 2, 3, 6, 12, 24, 60, 120, 600, 6000, 60000].map((months) => months * MONTH_S),
];

// On the site's whole hours, midnights or first days of a month.
export function ticksBetween(since_s, until_s, step_s) {
  const months = Math.round(step_s / MONTH_S),
    first = Math.floor(toWall(since_s) / step_s) - 1;
  const tick = (n) => fromWall(months ? Date.UTC(1970, n * months) / 1000 : n * step_s);
  return Array.from({ length: (until_s - since_s) / step_s + 4 }, (_, i) => tick(first + i)).filter(
    (at) => at >= since_s && at <= until_s,
  );
}

const format = (parts) =>
  new Intl.DateTimeFormat(language === "en" ? "en-GB" : language, { timeZone: "UTC", ...parts }).format;
const dayName = format({ month: "short", day: "numeric" }),
  monthName = format({ month: "short" });

export function tickLabel(time_s, step_s) {
  const [year, month, , clock] = fieldText(time_s).split(/[-T]/);
  if (step_s < DAY_S && clock !== "00:00") return clock;
  if (step_s < MONTH_S) return dayName(toWall(time_s) * 1000);
  return month === "01" ? year : monthName(toWall(time_s) * 1000);
}
