// The model's probabilities, the rule methods, and Duval's figures with the path over time.

import { api } from "./api.js";
import { key } from "./chart.js";
import { card, h, table } from "./dom.js";
import { listOf, t } from "./locale.js";
import { periodBar, periodOf } from "./period.js";
import { zoned } from "./times.js";
import { amount, formula } from "./words.js";

const drawingOf = (text) => new DOMParser().parseFromString(text, "image/svg+xml").documentElement;

function figuresKey(drawings, answer) {
  const zones = drawings.flatMap((drawing) => [...drawing.querySelectorAll("polygon")]),
    colours = new Map(zones.map((zone) => [zone.textContent, zone.getAttribute("fill")]));
  const zoneKey = ([words, background]) => h("span.key", h("i.zone", { style: { background } }), words);
  return [
    h(
      "p.hint",
      (answer?.fault || answer?.family) &&
        key("latest", answer.added_ppm ? t`last reading: the added gas` : t`last reading: the total gas`),
      key("earlier", t`earlier readings, fading with age`),
      t`Each point is the gas that its diagnosis used. Readings with no named fault are not drawn.`,
    ),
    h("p.hint", [...colours].map(zoneKey)),
  ];
}

function probabilities(answer, nameOf) {
  const rows = Object.entries(answer.probabilities).sort((a, b) => b[1] - a[1]);
  return h(
    ".chances",
    rows.map(([fault, share]) =>
      h(
        answer.candidates.includes(fault) ? ".likely" : "div",
        h("span", h("b", fault), " ", nameOf(fault)),
        h("span", share < 0.005 ? "< 1 %" : `${Math.min(99, Math.round(100 * share))} %`),
        h(".meter", h("i", { style: { width: `${100 * share}%` } })),
      ),
    ),
  );
}

function modelCard(tank, { reading, text }, nameOf) {
  const answer = reading?.diagnosis;
  const added = Object.entries(answer?.added_ppm ?? {}).map(([gas, ppm]) => `${formula(gas)} ${amount(ppm)}`);
  return card(
    [tank.kind_text ? t`Kind of fault` : t`Model`, reading && h("small", zoned(reading.time))],
    answer?.fault || answer?.family
      ? [h(answer.reason ? "p.reason" : "p.finding", text), probabilities(answer, nameOf)]
      : h("p.empty.finding", text ?? t`No readings in this period.`),
    added.length > 0 && h("p.hint", t`Judged on the gas added since the baseline: ${listOf(added)} ppm.`),
  );
}

function methodsCard(methods, nameOf) {
  const against = methods.filter((each) => each.disagrees).length;
  const row = (each) => [
    each.method,
    [h("b", each.answer.replaceAll("|", " / ")), " ", nameOf(each.answer)],
    each.disagrees && h("span.tag.caution", t`differs`),
  ];
  const summary = against
    ? t`${against} of ${methods.length} rule out the model's fault`
    : t`none rules out the model's fault`;
  return card([t`Rule methods`, h("small", summary)], table([t`Method`, t`Answer`, ""], methods.map(row)));
}

export async function diagnosis(tank, here) {
  const data = await api("diagnosis", periodOf(tank, here));
  const nameOf = (code) =>
    code
      .split("|")
      .map((each) => (Object.hasOwn(data.names, each) ? data.names[each] : each))
      .join(" / ");
  const drawings = [data.triangle_svg, data.pentagon_svg].filter(Boolean).map(drawingOf);
  return () =>
    h(
      ".stack",
      periodBar(tank, here, data),
      h(
        ".grid",
        modelCard(tank, data, nameOf),
        drawings.map((drawing) => card(drawing.dataset.name, h(".figure", drawing))),
      ),
      drawings.length > 0 && figuresKey(drawings, data.reading?.diagnosis),
      data.methods.length > 0 && methodsCard(data.methods, nameOf),
      data.notes.length > 0 &&
        card(
          t`Other ratios`,
          data.notes.map((note) => h("p", note)),
        ),
    );
}
