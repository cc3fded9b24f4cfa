// Grids of shaded figures: heads by representation, and win rates.

// Cells have a `row`, a `column`, a `text`, a `colour`, and a `strength` from 0 to 1.
function grid(rowList, columnNames, cells, width) {
  const rows = rowAxis(rowList, width);
  const step = Math.max(27, Math.min(120, Math.floor((width - rows.extent - 8) / columnNames.length)));
  const crowded = columnNames.some((name) => lengthOf(name) * 0.92 > step - 3);
  const axis = crowded
    ? { labelAngle: 40, labelAlign: "right", labelBaseline: "middle", labelPadding: 8 }
    : { labelAngle: 0 };
  const columns = named("column", columnNames, 110, { orient: "top", labelFontSize: 11, ...axis });
  const text = {
    type: "text",
    fontSize: step < 38 ? 10 : 11.5,
    fontWeight: { expr: "datum.bold ? 700 : 400" },
  };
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
  const used = data.columns.flatMap((_, at) =>
    data.rows.some((row) => row.values[at] !== null) ? [at] : [],
  );
  const scores = data.rows.flatMap((row) => row.values).filter((value) => value !== null);
  const [low, high] = [Math.min(...scores), Math.max(...scores)];
  const cells = data.rows.flatMap(({ name, values }, row) =>
    used.flatMap((at, column) => {
      const [value, head] = [values[at], data.columns[at]];
      if (value === null) return [];
      const bold = values.every((other) => other === null || other <= value);
      const text = width < 440 ? fixed(value).replace(/^(−?)0/, "$1") : fixed(value);
      const tip = `${head.name} on ${name}\n${fixed(value)}`;
      return [
        {
          row,
          column,
          text,
          tip,
          bold,
          strength: ((value - low) / (high - low || 1)) ** 2,
          ...LOOKS[head.group],
        },
      ];
    }),
  );
  const columns = used.map((at) => data.columns[at]);
  const legend = legendOf(columns.map((head) => head.group)).map(([name, own]) => [
    `${name} head`,
    { ...own, shape: "square" },
  ]);
  return {
    spec: grid(
      data.rows,
      columns.map((head) => head.name),
      cells,
      width,
    ),
    legend,
  };
}

function wins(data, width) {
  const cells = data.rows.flatMap((own, row) =>
    data.rows.flatMap((other, column) => {
      if (row === column) return [];
      const lead =
        own.scores.reduce((sum, score, fold) => sum + Math.sign(score - other.scores[fold]), 0) /
        own.scores.length;
      const text = `${Math.round(50 + 50 * lead)}%`;
      const tip = `${own.name}\nbeats ${other.name} in ${text} of the folds`;
      return [
        {
          row,
          column,
          text,
          tip,
          strength: Math.abs(lead),
          colour: lead > 0 ? "var(--blue)" : lead < 0 ? "var(--red)" : GREY,
        },
      ];
    }),
  );
  const legend = [
    ["the row wins more", look("blue", "square")],
    ["the column wins more", look("red", "square")],
  ];
  return {
    spec: grid(
      data.rows,
      data.rows.map((row) => row.name),
      cells,
      width,
    ),
    legend,
  };
}
