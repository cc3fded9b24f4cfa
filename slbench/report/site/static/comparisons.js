// Plots of scores. Each takes its data and a width, and gives a Vega-Lite spec and a legend.
const HEIGHT = 330;
const MOST_LABELS = 14;
const LEAST_SECONDS = 0.01;

// Labels the first points, each on a side where it covers nothing. `u` and `v` are a point's place in pixels.
function labelled(points, width) {
  const taken = points.map(({ u, v }) => [u - 4, u + 4, v - 4, v + 4]);
  const free = ([left, right, top, bottom]) =>
    left >= 0 && right <= width && !taken.some(([l, r, t, b]) => left < r && l < right && top < b && t < bottom);
  return points.slice(0, MOST_LABELS).flatMap((point) => {
    const label = shorten(point.name, Math.min(170, width / 2));
    const length = lengthOf(label);
    const spots = [[8, 0], [-8 - length, 0], [-length / 2, -13], [-length / 2, 13], [3, -12], [3, 12], [-3 - length, -12]];
    for (const [dx, dy] of spots) {
      const box = [point.u + dx, point.u + dx + length, point.v + dy - 6, point.v + dy + 6];
      if (!free(box)) continue;
      taken.push(box);
      const along = dx > 0 ? 0 : dx > -length ? 0.5 : 1;
      const align = { 0: "left", 0.5: "center", 1: "right" }[along];
      return [{ x: point.x, y: point.y, label, align, dx: dx + along * length, dy }];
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
  const spec = {
    width,
    height: HEIGHT,
    encoding: {
      x: field("x", { title: data.x, scale: { ...x, nice: false }, axis: ticks }),
      y: field("y", { title: data.y, scale: { ...y, nice: false }, axis: { tickCount: 6 } }),
    },
    layer: [
      { data: { values: guide }, mark: { type: "line", interpolate: x.type ? "step-after" : "linear", clip: true, ...DASHED } },
      {
        data: { values: [...points].reverse() },
        mark: { type: "point", size: crowded ? 36 : 100, opacity: crowded ? 0.6 : 1, stroke: CARD, strokeWidth: crowded ? 0 : 1 },
        encoding: { ...LOOK, ...TIP },
      },
      { data: { values: labelled(points, width) }, mark: { type: "text", ...offsets }, encoding: { text: { field: "label" } } },
    ],
  };
  return { spec, legend: legendOf(rows.map((row) => row.group)) };
}

function decades([low, high]) {
  const steps = high / low > 300 ? [1] : [1, 2, 5];
  return powersOfTen(low / 10, high).flatMap((power) => steps.map((step) => step * power)).filter((v) => low <= v && v <= high);
}

function sides(data, width) {
  const rows = data.rows
    .filter(({ x, y }) => x !== null && y !== null)
    .map((row) => ({ ...row, tip: `${row.name}\nlinear ${fixed(row.x)}, nonlinear ${fixed(row.y)}` }));
  const domain = padded(rows.flatMap(({ x, y }) => [x, y]), 0.005);
  return scatter(data, rows, width, { x: { domain }, y: { domain }, guide: domain.map((x) => ({ x, y: x })) });
}

function cost(data, width) {
  const rows = data.rows.map((row) => ({
    ...row,
    x: Math.max(row.x, LEAST_SECONDS),
    tip: `${row.name}\n${fixed(row.y)} in ${brief(row.x)} s`,
  }));
  const domain = padded(rows.map(({ x }) => Math.log(x)), 0.7).map(Math.exp);
  const guide = [];
  for (const { x, y } of [...rows].sort((a, b) => a.x - b.x || b.y - a.y)) {
    if (!guide.length || y > guide.at(-1).y) guide.push({ x, y });
  }
  guide.push({ x: domain[1], y: guide.at(-1).y });
  const y = { domain: padded(rows.map((row) => row.y), 0.005) };
  return scatter(data, rows, width, { x: { type: "log", domain }, y, guide });
}

function spans(data, width) {
  const values = data.rows.flatMap(({ name, spans }, row) =>
    spans.flatMap((span, panel) => {
      if (!span) return [];
      const [x, low, high, group] = span;
      const tip = `${name}\n${data.x} ${fixed(x)} [${fixed(low)}, ${fixed(high)}]\n${group}`;
      return [{ row, panel, x, low, high, group, tip, zero: 0, margin: data.margin, ...LOOKS[group] }];
    }),
  );
  const rows = rowAxis(data.rows, width * (data.panels.length ? 1 : 1.4));
  const y = rows.channel;
  const rule = (at, style) => ({ mark: { type: "rule", ...style }, encoding: { x: field(at, { aggregate: "min" }) } });
  const panels = inPanels(data.panels.length ? data.panels : [""], width - rows.extent - 10, width < 440 ? 96 : 170, (each) => {
    const axis = { title: data.panels.length ? null : data.x, tickCount: Math.max(2, each / 70), grid: false, labelBound: true, format: "~f" };
    const x = field("x", { axis, scale: { nice: false, padding: 10 } });
    return {
      width: each,
      height: data.rows.length * (data.panels.length ? 19 : 30),
      layer: [
        rule("zero", { color: GREY }),
        rule("margin", DASHED),
        { mark: { type: "rule", strokeWidth: 2 }, encoding: { y, x: field("low"), x2: { field: "high" }, color: LOOK.color, ...TIP } },
        { mark: { type: "point", size: 70 }, encoding: { y, x, ...LOOK, ...TIP } },
      ],
    };
  });
  const spec = { data: { values }, params: [rows.param, panels.param], ...panels.layout };
  return { spec, legend: legendOf(values.map((value) => value.group)) };
}

// Cells have a `row`, a `column`, a `text`, a `colour`, and a `strength` from 0 to 1.
function grid(rowList, columnNames, cells, width) {
  const rows = rowAxis(rowList, width);
  const step = Math.max(27, Math.min(120, Math.floor((width - rows.extent - 8) / columnNames.length)));
  const crowded = columnNames.some((name) => lengthOf(name) * 0.92 > step - 3);
  const axis = crowded ? { labelAngle: 40, labelAlign: "right", labelBaseline: "middle", labelPadding: 8 } : { labelAngle: 0 };
  const columns = named("column", columnNames, 110, { orient: "top", labelFontSize: 11, ...axis });
  const text = { type: "text", fontSize: step < 38 ? 10 : 11.5, fontWeight: { expr: "datum.bold ? 700 : 400" } };
  const strongest = Number(getComputedStyle(document.body).getPropertyValue("--strongest"));
  const values = cells.map((cell) => ({ ...cell, opacity: 0.06 + (strongest - 0.06) * cell.strength }));
  return {
    data: { values },
    params: [rows.param, columns.param],
    width: step * columnNames.length,
    height: 28 * rowList.length,
    encoding: { x: columns.channel, y: rows.channel, ...TIP },
    layer: [
      {
        mark: { type: "rect", stroke: CARD, strokeWidth: 2, cornerRadius: 4 },
        encoding: { fill: literal("colour"), fillOpacity: field("opacity", { scale: null }) },
      },
      { mark: text, encoding: { text: { field: "text" } } },
    ],
  };
}

function heads(data, width) {
  const used = data.columns.flatMap((_, at) => (data.rows.some((row) => row.values[at] !== null) ? [at] : []));
  const scores = data.rows.flatMap((row) => row.values).filter((value) => value !== null);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const cells = data.rows.flatMap(({ name, values }, row) =>
    used.flatMap((at, column) => {
      const [value, head] = [values[at], data.columns[at]];
      if (value === null) return [];
      const bold = values.every((other) => other === null || other <= value);
      const text = width < 440 ? fixed(value).replace(/^(−?)0/, "$1") : fixed(value);
      const tip = `${head.name} on ${name}\n${fixed(value)}`;
      return [{ row, column, text, tip, bold, strength: ((value - low) / (high - low || 1)) ** 2, ...LOOKS[head.group] }];
    }),
  );
  const columns = used.map((at) => data.columns[at]);
  const legend = legendOf(columns.map((head) => head.group)).map(([name, own]) => [`${name} head`, { ...own, shape: "square" }]);
  return { spec: grid(data.rows, columns.map((head) => head.name), cells, width), legend };
}

function wins(data, width) {
  const cells = data.rows.flatMap((own, row) =>
    data.rows.flatMap((other, column) => {
      if (row === column) return [];
      const lead = own.scores.reduce((sum, score, fold) => sum + Math.sign(score - other.scores[fold]), 0) / own.scores.length;
      const text = `${Math.round(50 + 50 * lead)}%`;
      const tip = `${own.name}\nbeats ${other.name} in ${text} of the folds`;
      return [{ row, column, text, tip, strength: Math.abs(lead), colour: lead > 0 ? "var(--blue)" : lead < 0 ? "var(--red)" : GREY }];
    }),
  );
  const legend = [["the row wins more", look("blue", "square")], ["the column wins more", look("red", "square")]];
  return { spec: grid(data.rows, data.rows.map((row) => row.name), cells, width), legend };
}
