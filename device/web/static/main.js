// Shows the view that the address names, and keeps it fresh.

import { api, ifRefused } from "./api.js";
import { clearCharts } from "./chart.js";
import { chromatogram } from "./chromatogram.js";
import { diagnosis } from "./diagnosis.js";
import { byId, empty, h, isTyping, link, linkTo, place, put, revealView } from "./dom.js";
import { hasInstrument, instrument } from "./instrument.js";
import { language, switchLanguage, t, zone } from "./locale.js";
import { log } from "./log.js";
import { overview, siteHead, siteNotices } from "./overview.js";
import { zoned } from "./times.js";
import { trends } from "./trends.js";
import { verdict } from "./verdict.js";
import { STATES, mark, sentence } from "./words.js";

const REFRESH_MS = 15000;
const MOST_TANKS = 12; // that get a card, and a place in the top bar
// A view's `load` fetches what it needs, and gives back a function that builds it.
const VIEWS = [
  { name: "trends", title: t`Trends`, load: trends },
  { name: "chromatogram", title: t`Chromatogram`, load: chromatogram, suits: (tank) => tank.has_traces },
  { name: "diagnosis", title: t`Diagnosis`, load: diagnosis },
  { name: "instrument", title: t`Instrument`, load: instrument, suits: hasInstrument },
  { name: "log", title: t`Log`, load: log },
];

let site,
  siteIsOld,
  heard, // the time of the last answer
  shown = {}, // the place that is on the screen, and the news that it was built from
  turn = 0;

const viewsOf = (tank) => VIEWS.filter((view) => view.suits?.(tank) ?? true);

function tankHead(own, current) {
  const { tank } = own,
    { days, since, until, scale } = place();
  const tab = (view) =>
    h(
      "a",
      {
        href: linkTo({ tank: tank.name, view: view.name, days, since, until, scale }),
        "aria-current": view === current && "page",
      },
      view.title,
    );
  const report = h("a.button", { href: `report?${new URLSearchParams({ tank: tank.name })}` }, t`Report`);
  return h(
    ".tank-head",
    verdict(tank, own.incidents, { heading: "h1", mostAlarms: 2, button: report }),
    siteNotices(own),
    h("nav.tabs", viewsOf(tank).map(tab)),
  );
}

function tankBar(tank, view) {
  const tanks = site.tanks.slice(0, MOST_TANKS).map((each) => (each.name === tank?.name ? tank : each));
  const chip = (each) =>
    h(
      "a",
      { href: linkTo({ tank: each.name, view }), "aria-current": each === tank && "page" },
      mark(each.state),
      h("span", each.name),
    );
  return h("div", h("a", { href: "#", "aria-current": !tank && "page" }, t`Overview`), tanks.map(chip));
}

function showContact(error) {
  document.body.classList.toggle("offline", Boolean(error));
  byId("banner").hidden = !error;
  put("contact", error ? h("span", t`No answer`) : zoned(heard));
  if (!error) return;
  document.title = `${t`No answer`} · dgamon`;
  const cause = error.isSilence
    ? t`dgamon does not answer. It has stopped, or the network is down.`
    : t`dgamon cannot show this page: ${error.message}`;
  put("banner", h("span", h("b", cause), " ", heard && t`This page is as it was at ${zoned(heard)}.`));
}

// At once, so that on a slow link no name or tab stands over what belongs to another.
function leaveFor(here) {
  byId("view").ariaBusy = link({}) !== shown.address;
  if (shown.here && here.tank === shown.here.tank && here.view === shown.here.view) return;
  clearCharts();
  put("view", h("p.empty.loading", t`Loading…`));
  if (here.tank === shown.here?.tank) revealView();
  else {
    byId("head").replaceChildren();
    scrollTo(0, 0);
  }
  shown = { here };
}

async function show() {
  const mine = ++turn,
    here = place();
  leaveFor(here);
  try {
    const own = here.tank != null && (await api("tank", { tank: here.tank }).catch(ifRefused(() => null)));
    if (!own || siteIsOld) {
      site = await api("overview", { rows: own ? 0 : MOST_TANKS });
      siteIsOld = false;
    }
    if (mine !== turn) return;
    const tank = own?.tank,
      view = tank && (viewsOf(tank).find((each) => each.name === here.view) ?? VIEWS[0]);
    heard = (own || site).time;
    showContact(null);
    put("tanks", tankBar(tank, here.view));
    put("head", tank ? tankHead(own, view) : siteHead(site, here.tank));
    const worst = (tank ?? site.tanks[0])?.state ?? "normal";
    document.title = [worst !== "normal" && STATES[worst].toUpperCase(), tank?.name, "dgamon"]
      .filter(Boolean)
      .join(" · ");

    const address = link({}),
      news = JSON.stringify(tank ? [own.revision, { ...tank, age_s: 0, age_text: 0 }] : site);
    if (address === shown.address && (news === shown.news || isTyping())) return;
    const build = await (tank ? view.load(tank, here, own.revision) : overview(site)).catch(
      ifRefused((error) => () => empty(sentence(error.message))),
    );
    if (mine !== turn) return;
    clearCharts();
    put("view", build());
    byId("view").ariaBusy = false;
    shown = { here, address, news };
  } catch (error) {
    if (mine === turn) showContact(error);
  }
}

function refresh() {
  siteIsOld = true;
  return show();
}

async function keepFresh() {
  await refresh();
  setTimeout(keepFresh, REFRESH_MS);
}

document.documentElement.lang = language === "zh" ? "zh-Hans" : language;
byId("tanks").ariaLabel = t`Tanks`;
put("language", h("button", { onclick: switchLanguage }, language === "zh" ? "English" : "中文"));
put("foot", h("span", t`Times are in ${zone}. This page only reads. Make changes with the dgamon command.`));
addEventListener("hashchange", show);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  shown.news = null;
  show();
});
keepFresh();
