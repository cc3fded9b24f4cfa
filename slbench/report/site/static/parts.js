// What the plots share. Colours are CSS variables, so a drawn plot follows the theme.
// Names are someone else's text: they reach Vega only as values, and never as fields, keys or expressions.
const [INK, MUTED, GRID, CARD, GREY] = ["ink", "muted", "grid", "card", "grey"].map(
  (name) => `var(--${name})`,
);
const GLYPHS = { circle: "●", diamond: "◆", square: "■", "triangle-up": "▲", "triangle-down": "▼" };
const BULK = { circle: 1, square: 0.75, diamond: 1.5 }; // evens out how large the shapes look

const look = (colour, shape) => ({ colour: `var(--${colour})`, shape, bulk: BULK[shape] ?? 1.4 });
const sized = (area) => ({ expr: `${area} * datum.bulk` });
const LOOKS = {
  "label-free": look("blue", "circle"),
  supervised: look("violet", "diamond"),
  linear: look("blue", "circle"),
  nonlinear: look("amber", "diamond"),
  "linear-suffices": look("blue", "circle"),
  "nonlinear-wins": look("amber", "diamond"),
  inconclusive: look("grey", "square"),
  lossy: look("red", "triangle-down"),
  "no-signal": look("ink", "triangle-up"),
};
const SERIES = [LOOKS.linear, LOOKS.nonlinear, look("green", "square"), look("violet", "triangle-up")];

const CONFIG = {
  aria: false,
  background: null,
  padding: 2,
  font: getComputedStyle(document.body).fontFamily,
  view: { stroke: null },
  axis: {
    domain: false,
    ticks: false,
    gridColor: GRID,
    labelColor: MUTED,
    labelFontSize: 11,
    labelPadding: 6,
    labelSeparation: 6,
    labelFlush: true,
    titleColor: MUTED,
    titleFontSize: 12,
    titleFontWeight: 400,
    titlePadding: 10,
  },
  header: {
    title: null,
    labelColor: INK,
    labelFontSize: 12,
    labelFontWeight: 600,
    labelAnchor: "start",
    labelPadding: 4,
  },
  text: { color: INK, fontSize: 11.5 },
  point: { filled: true, opacity: 1 },
};

const field = (name, more) => ({ field: name, type: "quantitative", ...more });
const literal = (name) => ({ field: name, type: "nominal", scale: null });
const LOOK = { color: literal("colour"), shape: literal("shape") };
const TIP = { tooltip: { field: "tip" } };
const DASHED = { color: GREY, strokeWidth: 1, strokeDash: [4, 4] };

const fixed = (value) =>
  value
    .toFixed(3)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
const brief = (value) => String(Number(value.toPrecision(4))).replace("-", "−");
const legendOf = (groups) => Object.entries(LOOKS).filter(([group]) => groups.includes(group));

const ruler = document.createElement("canvas").getContext("2d");
ruler.font = `12px ${CONFIG.font}`;
const lengthOf = (text) => ruler.measureText(text).width;

// Cuts the middle, since specs often differ only at their end.
function shorten(name, pixels) {
  const letters = [...name];
  let text = name;
  for (let half = Math.min(40, letters.length >> 1); half > 1 && lengthOf(text) > pixels; half--) {
    text = [...letters.slice(0, half), "…", ...letters.slice(1 - half)].join("");
  }
  return text;
}

// An axis of names, which the data refer to by their position. `room` is the most pixels that one may take.
function named(key, names, room, axis) {
  const labels = names.map((name) => shorten(name, room));
  const extent = Math.ceil(Math.max(...labels.map(lengthOf))) + 10;
  const labelExpr = `${key}Names[datum.value]`;
  return {
    extent,
    param: { name: `${key}Names`, value: labels },
    channel: {
      field: key,
      type: "ordinal",
      scale: { domain: names.map((_, at) => at) },
      axis: {
        title: null,
        labelExpr,
        labelColor: INK,
        labelFontSize: 12,
        labelLimit: 0,
        labelFlush: false,
        ...axis,
      },
    },
  };
}

const rowAxis = (rows, width) =>
  named(
    "row",
    rows.map((row) => row.name),
    Math.min(220, width * 0.32),
  );

// Lays out a panel for each name, in as many equal columns as fit. `inner` gives one panel of a given width.
function inPanels(names, width, narrowest, inner) {
  const spacing = width < 440 ? 12 : 20;
  const most = Math.max(1, Math.floor((width + spacing) / (narrowest + spacing)));
  const columns = Math.ceil(names.length / Math.ceil(names.length / most));
  const each = Math.floor((width + spacing) / columns) - spacing;
  const { param } = named("panel", names, each * 0.9);
  const facet = { field: "panel", type: "ordinal", header: { labelExpr: "panelNames[datum.value]" } };
  const spec = { ...inner(each), view: { fill: "var(--ground)", cornerRadius: 6 } };
  if (names.length === 1 && !names[0]) return { param, layout: spec };
  const grid = { columns, bounds: "flush", spacing: { column: spacing, row: 54 } };
  return { param, layout: { facet, spec, ...grid, resolve: { scale: { x: "independent" } } } };
}

// At most about eight of them, from `low` to `high`.
function powersOfTen(low, high) {
  const [first, last] = [Math.ceil(Math.log10(low)), Math.floor(Math.log10(high))];
  const step = Math.ceil((last - first + 1) / 8) || 1;
  return Array.from({ length: (last - first) / step + 1 }, (_, at) => Number(`1e${first + at * step}`));
}

function padded(values, least) {
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const pad = Math.max(0.09 * (high - low), least);
  return [low - pad, high + pad];
}
