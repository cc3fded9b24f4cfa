// Δ with its interval: a row for each name, and a panel for each dataset.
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
  const rule = (at, style) => ({
    mark: { type: "rule", ...style },
    encoding: { x: field(at, { aggregate: "min" }) },
  });
  const panels = inPanels(
    data.panels.length ? data.panels : [""],
    width - rows.extent - 10,
    width < 440 ? 96 : 170,
    (each) => {
      const axis = {
        title: data.panels.length ? null : data.x,
        tickCount: Math.max(2, each / 70),
        grid: false,
        labelBound: true,
        format: "~f",
      };
      const x = field("x", { axis, scale: { nice: false, padding: 10 } });
      return {
        width: each,
        height: data.rows.length * (data.panels.length ? 19 : 30),
        layer: [
          rule("zero", { color: GREY }),
          rule("margin", DASHED),
          {
            mark: { type: "rule", strokeWidth: 2 },
            encoding: { y, x: field("low"), x2: { field: "high" }, color: LOOK.color, ...TIP },
          },
          { mark: { type: "point", size: sized(70) }, encoding: { y, x, ...LOOK, ...TIP } },
        ],
      };
    },
  );
  const spec = { data: { values }, params: [rows.param, panels.param], ...panels.layout };
  return { spec, legend: legendOf(values.map((value) => value.group)) };
}
