// Diagnostics and learning curves.
const PLAIN = { labelExpr: "abs(datum.value) >= 1e4 ? format(datum.value, '~s') : datum.label" };

function bars(data, width) {
  const rows = named(
    "row",
    data.rows.map((row) => row.name),
    Math.min(320, width * 0.45),
  );
  const values = data.rows.map(({ name, value }, row) => ({
    row,
    value,
    tip: `${name}\n${brief(value)}`,
    ...SERIES[value < 0 ? 1 : 0],
  }));
  const spec = {
    data: { values },
    params: [rows.param],
    width: width - rows.extent - 20,
    height: 21 * values.length,
    mark: { type: "bar", height: 13, cornerRadiusEnd: 2 },
    encoding: {
      y: rows.channel,
      x: field("value", { title: null, axis: { tickCount: width / 120 } }),
      color: LOOK.color,
      ...TIP,
    },
  };
  return { spec };
}

const pointsOf = (rows, lookAt) =>
  rows.flatMap(({ name, points }, panel) =>
    points.map(([x, y]) => ({
      panel,
      x,
      y,
      tip: `${name}\n${brief(y)} at ${brief(x)}`.trim(),
      ...lookAt(panel),
    })),
  );

// The line, and its points: seen where they are few, and otherwise there only for their tips.
function curve(rows, x, y) {
  const few = rows.every((row) => row.points.length <= 32);
  return {
    encoding: { x, y, color: LOOK.color },
    layer: [
      {
        mark: { type: "line", strokeWidth: 2, strokeJoin: "round" },
        encoding: { detail: { field: "panel" } },
      },
      {
        mark: { type: "point", size: sized(45), opacity: few ? 1 : 0 },
        encoding: { shape: LOOK.shape, ...TIP },
      },
    ],
  };
}

function lines(data, width) {
  const lookAt = (at) => (data.doubling ? LOOKS[data.rows[at].name] : SERIES[at]);
  const values = pointsOf(data.rows, lookAt);
  const xs = [...new Set(values.map((point) => point.x))];
  const whole = xs.every(Number.isInteger) ? { tickMinStep: 1 } : {};
  const x = data.doubling
    ? field("x", {
        title: data.x,
        scale: { type: "log", nice: false, padding: 12 },
        axis: { values: xs, format: ",d" },
      })
    : field("x", {
        title: data.x,
        scale: { zero: false, nice: false, padding: 6 },
        axis: { tickCount: width / 90, ...whole },
      });
  const [low, high] = [Math.min, Math.max].map((end) => end(...values.map((point) => point.y)));
  const y =
    low > 0 && high / low > 1000 && !data.y
      ? field("y", {
          title: "log scale",
          scale: { type: "log", nice: false },
          axis: { values: powersOfTen(low, high), format: "~e" },
        })
      : field("y", { title: data.y ?? null, scale: { zero: false }, axis: { tickCount: 5 } });
  const size = { width, height: 260, autosize: { type: "fit", contains: "padding" } };
  const legend = data.rows.flatMap(({ name }, at) => (name ? [[name, lookAt(at)]] : []));
  return { spec: { data: { values }, ...size, ...curve(data.rows, x, y) }, legend };
}

function panels(data, width) {
  const x = field("x", {
    title: null,
    scale: { zero: false, nice: false },
    axis: { tickCount: 3, grid: false, labelBound: true, ...PLAIN },
  });
  const y = field("y", { title: null, scale: { zero: false }, axis: { tickCount: 3 } });
  const names = data.rows.map((row) => row.name);
  const { param, layout } = inPanels(names, width - 56, 80 + width / 12, (each) => ({
    width: each,
    height: 84,
    ...curve(data.rows, x, y),
  }));
  return { spec: { data: { values: pointsOf(data.rows, () => SERIES[0]) }, params: [param], ...layout } };
}
