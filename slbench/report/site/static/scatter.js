// Scores against scores, and against cost.
const HEIGHT = 330;
const MOST_LABELS = 16;
const LEAST_SECONDS = 0.01;
// Where a label may go, the best first. One above or below its point gets a line to it.
const SPOTS = [
  ["left", 8, 0],
  ["right", -8, 0],
  ...[-16, 16, -29, 29, -42, 42].flatMap((dy) => [
    ["center", 0, dy],
    ["left", -6, dy],
    ["right", 6, dy],
  ]),
];

// Labels the first points, each on a side where it covers nothing. `u` and `v` are a point's place in pixels.
function labelled(points, width) {
  const taken = points.map(({ u, v }) => [u - 4, u + 4, v - 4, v + 4]);
  const free = ([left, right, top, bottom]) =>
    left >= 0 &&
    right <= width &&
    top >= 0 &&
    bottom <= HEIGHT &&
    !taken.some(([l, r, t, b]) => left < r && l < right && top < b && t < bottom);
  return points.slice(0, MOST_LABELS).flatMap((point) => {
    const label = shorten(point.name, Math.min(170, width / 2));
    const length = lengthOf(label);
    for (const [align, dx, dy] of SPOTS) {
      const left = point.u + dx - length * { left: 0, center: 0.5, right: 1 }[align];
      const box = [left, left + length, point.v + dy - 6, point.v + dy + 6];
      if (!free(box)) continue;
      taken.push(box);
      return [{ x: point.x, y: point.y, label, align, dx, dy, reach: dy - 6 * Math.sign(dy) }];
    }
    return [];
  });
}

// `guide` is the dashed line's points. The scales' domains are set, so that labels can be placed.
function scatter(data, rows, outer, { x, y, guide }) {
  const width = outer - 66;
  const warp = x.type === "log" ? Math.log : (value) => value;
  const share = (value, [low, high], f) => (f(value) - f(low)) / (f(high) - f(low));
  const points = rows.map((row) => ({
    ...row,
    ...LOOKS[row.group],
    u: width * share(row.x, x.domain, warp),
    v: HEIGHT * (1 - share(row.y, y.domain, Number)),
  }));
  const ticks = x.type === "log" ? { values: decades(x.domain), format: ",~r" } : { tickCount: width / 80 };
  const offsets = Object.fromEntries(["align", "dx", "dy"].map((key) => [key, { expr: `datum.${key}` }]));
  const crowded = points.length > 60;
  const labels = { values: labelled(points, width) };
  const spec = {
    width,
    height: HEIGHT,
    encoding: {
      x: field("x", { title: data.x, scale: { ...x, nice: false }, axis: ticks }),
      y: field("y", { title: data.y, scale: { ...y, nice: false }, axis: { tickCount: 6 } }),
    },
    layer: [
      {
        data: { values: guide },
        mark: { type: "line", interpolate: x.type ? "step-after" : "linear", clip: true, ...DASHED },
      },
      {
        data: labels,
        mark: { type: "rule", color: GREY, opacity: 0.6, y2Offset: { expr: "datum.reach" } },
        encoding: { y2: { field: "y" } },
      },
      {
        data: { values: [...points].reverse() },
        mark: {
          type: "point",
          size: sized(crowded ? 32 : 100),
          opacity: crowded ? 0.6 : 1,
          stroke: CARD,
          strokeWidth: crowded ? 0 : 1,
        },
        encoding: { ...LOOK, ...TIP },
      },
      { data: labels, mark: { type: "text", ...offsets }, encoding: { text: { field: "label" } } },
    ],
  };
  return { spec, legend: legendOf(rows.map((row) => row.group)) };
}

function decades([low, high]) {
  const steps = high / low > 300 ? [1] : [1, 2, 5];
  return powersOfTen(low / 10, high)
    .flatMap((power) => steps.map((step) => step * power))
    .filter((v) => low <= v && v <= high);
}

function sides(data, width) {
  const rows = data.rows
    .filter(({ x, y }) => x !== null && y !== null)
    .map((row) => ({ ...row, tip: `${row.name}\nlinear ${fixed(row.x)}, nonlinear ${fixed(row.y)}` }));
  const domain = padded(
    rows.flatMap(({ x, y }) => [x, y]),
    0.005,
  );
  return scatter(data, rows, width, {
    x: { domain },
    y: { domain },
    guide: domain.map((x) => ({ x, y: x })),
  });
}

function cost(data, width) {
  const rows = data.rows.map((row) => ({
    ...row,
    x: Math.max(row.x, LEAST_SECONDS),
    tip: `${row.name}\n${fixed(row.y)} in ${brief(row.x)} s`,
  }));
  const domain = padded(
    rows.map(({ x }) => Math.log(x)),
    0.7,
  ).map(Math.exp);
  const guide = [];
  for (const { x, y } of [...rows].sort((a, b) => a.x - b.x || b.y - a.y)) {
    if (!guide.length || y > guide.at(-1).y) guide.push({ x, y });
  }
  guide.push({ x: domain[1], y: guide.at(-1).y });
  const y = {
    domain: padded(
      rows.map((row) => row.y),
      0.005,
    ),
  };
  return scatter(data, rows, width, { x: { type: "log", domain }, y, guide });
}
