// uPlot in the page's colours, and the drawing that charts share.

import { h } from "./dom.js";
import { TICK_STEPS_S, tickLabel, ticksBetween } from "./times.js";

const plots = new Map();

// A chart is made when its box first has a size, and follows the box from then on.
const sizes = new ResizeObserver((entries) => {
  for (const {
    target,
    contentRect: { width, height },
  } of entries) {
    if (!width) continue;
    if (target.plot) target.plot.setSize({ width, height });
    else target.plot = plots.get(target)({ width, height });
  }
});

export function clearCharts() {
  sizes.disconnect();
  for (const box of plots.keys()) box.plot?.destroy();
  plots.clear();
}

export const colour = (name) => getComputedStyle(document.body).getPropertyValue(`--${name}`).trim();

const font = (size, weight = 400) => `${weight} ${size}px ${colour("font")}`;

export const axis = (more) => ({
  stroke: colour("muted"),
  font: font(11),
  gap: 4,
  grid: { stroke: colour("grid"), width: 1 },
  ticks: { show: false },
  ...more,
});

export const valueAxis = (more) =>
  axis({
    size: 44,
    space: 30,
    values: (_, ticks) =>
      ticks.map((v) =>
        v == null ? "" : Math.abs(v) >= 1e4 ? `${v / 1000}k` : String(Number(v.toPrecision(5))),
      ),
    ...more,
  });

export const timeAxis = () =>
  axis({
    size: 24,
    space: 56,
    grid: { show: false },
    incrs: TICK_STEPS_S,
    splits: (_u, _axis, since_s, until_s, step_s) => ticksBetween(since_s, until_s, step_s),
    values: (_u, ticks, _axis, _space, step_s) => ticks.map((at) => tickLabel(at, step_s)),
  });

// A hook that goes to the address which `linkOf` makes of the stretch that was dragged over.
export const onDrag = (linkOf) => (u) => {
  const { left, width } = u.select;
  if (width > 4) location.hash = linkOf(u.posToVal(left, "x"), u.posToVal(left + width, "x"));
};

export function chart(label, options, data, kind = "") {
  const box = h(`.chart${kind}`, { role: "img", "aria-label": label });
  const common = { legend: { show: false }, padding: [10, 12, 0, 0] };
  plots.set(box, (size) => new uPlot({ ...common, ...options, ...size }, data, box));
  sizes.observe(box);
  return box;
}

// Draws in data units, within the plot. Offsets and sizes are in CSS pixels.
export function painter(u) {
  const { ctx, bbox } = u,
    ratio = devicePixelRatio;
  const x = (value) => u.valToPos(value, "x", true),
    y = (value) => u.valToPos(value, "y", true);
  const clipped = (paint, draw) => {
    ctx.save();
    ctx.beginPath();
    ctx.rect(bbox.left - 5 * ratio, 0, bbox.width + 10 * ratio, bbox.top + bbox.height + 5 * ratio);
    ctx.clip();
    ctx.beginPath();
    ctx.fillStyle = ctx.strokeStyle = paint;
    draw();
    ctx.restore();
  };
  const trace = (points) => points.forEach((point) => ctx.lineTo(...point));
  const pen = {
    x,
    y,
    ratio,
    left: bbox.left,
    right: bbox.left + bbox.width,
    top: bbox.top,
    bottom: bbox.top + bbox.height,
    line: (paint, points, dashes = []) =>
      clipped(paint, () => {
        ctx.lineWidth = ratio;
        ctx.setLineDash(dashes.map((length) => length * ratio));
        trace(points);
        ctx.stroke();
      }),
    shape: (paint, points, alpha = 1) =>
      clipped(paint, () => {
        ctx.globalAlpha = alpha;
        trace(points);
        ctx.fill();
      }),
    band: (paint, from, to, alpha, top = pen.top) =>
      pen.shape(
        paint,
        [
          [from, top],
          [to, top],
          [to, pen.bottom],
          [from, pen.bottom],
        ],
        alpha,
      ),
    text: (paint, text, left, bottom, align = "left", size = 10) =>
      clipped(colour("card"), () => {
        Object.assign(ctx, {
          font: font(size * ratio, 600),
          textAlign: align,
          textBaseline: "bottom",
          lineWidth: 3 * ratio,
          lineJoin: "round",
        });
        ctx.strokeText(text, left, bottom);
        ctx.fillStyle = paint;
        ctx.fillText(text, left, bottom);
      }),
  };
  return pen;
}

export const key = (kind, words) => h("span.key", h(`i.${kind}`), words);
