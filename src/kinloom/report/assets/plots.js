// What all figures share: their look, their tooltips, and being drawn only when they come into view.

const STYLE = getComputedStyle(document.documentElement);
const colour = (name) => STYLE.getPropertyValue(`--${name.replace(" ", "-")}`).trim();
const DOUBLE_CLICK_MS = 450;
const SERIES = [
  "#14678f",
  "#e0912f",
  "#2e9e6b",
  "#8a6bb0",
  "#c8504a",
  "#3fb0c4",
  "#8c6d4f",
  "#5c6b78",
];

// Plotly reads tags and entities in any text that it is given.
const literal = (text) =>
  text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll(">", "&gt;");

const axis = (title, more = {}) => ({
  title: { text: title, standoff: 8 },
  gridcolor: "#edf0f3",
  linecolor: colour("line"),
  zeroline: false,
  automargin: true,
  ...more,
});
const bareAxis = (more = {}) => ({
  showgrid: false,
  zeroline: false,
  showticklabels: false,
  ticks: "",
  ...more,
});

function showTooltip(lines, { clientX, clientY }) {
  const tooltip = find("#tooltip");
  tooltip.replaceChildren(...lines.filter(Boolean).map((line) => element("div", {}, line)));
  tooltip.hidden = false;
  tooltip.style.left = `${Math.max(0, Math.min(clientX + 14, innerWidth - 400))}px`;
  tooltip.style.top = `${Math.min(clientY + 14, innerHeight - tooltip.offsetHeight - 8)}px`;
}

const hideTooltip = () => (find("#tooltip").hidden = true);

// Plotly reports both halves of a double click as clicks, so a click waits to see if it is one.
let click, isDoubleClick;

function onPress({ detail }) {
  isDoubleClick = detail > 1;
  if (isDoubleClick) clearTimeout(click);
}

addEventListener("mousedown", onPress, { capture: true });

// `describe` gives the lines of a point's tooltip. They are our own, so names need no escaping.
async function plot(target, traces, layout, { describe, onClick, onZoom } = {}) {
  await Plotly.react(
    target,
    traces.map((trace) => ({ hoverinfo: "none", ...trace })),
    {
      height: target.offsetHeight,
      margin: { l: 10, r: 10, t: 28, b: 10 },
      font: { family: getComputedStyle(target).fontFamily, size: 12, color: colour("muted") },
      hovermode: "closest",
      showlegend: false,
      legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
      ...layout,
    },
    {
      responsive: true,
      displaylogo: false,
      showTips: false,
      doubleClickDelay: DOUBLE_CLICK_MS,
      // A figure that is drawn anew after each zoom has no first view for Plotly to go back to.
      doubleClick: onZoom ? "autosize" : "reset",
      modeBarButtons: [[onZoom ? "autoScale2d" : "resetScale2d", "toImage"]],
      toImageButtonOptions: { format: "svg", filename: target.closest("[id]").id },
    },
  );
  const listeners = {
    plotly_hover: ({ points, event }) => showTooltip(describe(points[0]), event),
    plotly_unhover: hideTooltip,
    plotly_click: ({ points }) => {
      if (!isDoubleClick) click = setTimeout(() => onClick?.(points[0]), DOUBLE_CLICK_MS);
    },
    plotly_relayout: (change) => onZoom?.(change),
  };
  for (const [name, listener] of Object.entries(listeners)) {
    target.removeAllListeners(name);
    target.on(name, listener);
  }
}

// Many curves as one trace, which draws far quicker than a trace for each.
function joinedCurves(curves) {
  return {
    x: curves.flatMap((curve) => [...curve.x, null]),
    y: curves.flatMap((curve) => [...curve.y, null]),
    owners: curves.flatMap((curve, at) => Array(curve.x.length + 1).fill(at)),
  };
}

const waiting = new Map();

async function drawNow(target) {
  const draw = waiting.get(target);
  watcher.unobserve(target);
  if (!waiting.delete(target)) return;
  await draw(target);
  target.ariaBusy = waiting.has(target);
}

const watcher = new IntersectionObserver(
  (entries) => entries.forEach((entry) => entry.isIntersecting && drawNow(entry.target)),
  { rootMargin: "300px" },
);

function postpone(target, draw) {
  target.ariaBusy = true;
  waiting.set(target, draw);
  watcher.unobserve(target);
  watcher.observe(target);
}

function whenInView(selector, draw, height = 320) {
  const target = find(`${selector} .plot`);
  target.style.height = `${height}px`;
  postpone(target, draw);
}

addEventListener("beforeprint", () => [...waiting.keys()].forEach(drawNow));
addEventListener("scroll", hideTooltip);
