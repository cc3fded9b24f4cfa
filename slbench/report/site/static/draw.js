// Draws each figure that can be seen, and again when its width or the table's rows change.
// Each takes its data and a width, and gives a Vega-Lite spec and a legend.
const KINDS = { sides, cost, spans, heads, wins, bars, lines, panels };
const ROW_A_NAME = ["spans", "heads", "wins"];

const element = (tag, properties) => Object.assign(document.createElement(tag), properties);
const tip = document.body.appendChild(element("div", { className: "tip", hidden: true }));
const ranking = document.getElementById("standings");
const drawn = new Map(); // by figure: what was last drawn, and its view

function showTip(_handler, event, item, text) {
  tip.hidden = !text;
  if (!text) return;
  tip.textContent = text;
  const below = event.clientY + 14 + tip.offsetHeight < innerHeight;
  tip.style.left = `${Math.max(4, Math.min(event.clientX + 12, innerWidth - tip.offsetWidth - 20))}px`;
  tip.style.top = `${below ? event.clientY + 14 : event.clientY - tip.offsetHeight - 8}px`;
}

function legendItem([name, { colour, shape }]) {
  const item = element("li", { textContent: name });
  item.prepend(element("span", { textContent: GLYPHS[shape], ariaHidden: "true" }));
  item.firstChild.style.color = colour;
  return item;
}

// The rows that the table shows, cut to as many as stay legible where each has a line of its own.
function followTable(figure, rows, width) {
  const matching = JSON.parse(ranking.dataset.matching).map((place) => rows[place]);
  const most = !ROW_A_NAME.includes(figure.dataset.kind) ? Infinity : width < 440 ? 8 : 16;
  const remark = matching.length > most ? `The table's first ${most} of ${matching.length}` : "";
  return [matching.slice(0, most), remark];
}

async function draw(figure) {
  const [canvas, legendList] = [".canvas", ".legend"].map((selector) => figure.querySelector(selector));
  const follows = "ranked" in figure.dataset;
  const width = figure.closest("details:not([open])") ? 0 : canvas.clientWidth;
  const state = `${width} ${follows ? ranking.dataset.matching : ""}`;
  if (!width || drawn.get(figure)?.state === state) return;
  drawn.get(figure)?.view?.finalize();
  drawn.set(figure, { state });
  legendList.replaceChildren();
  canvas.role = canvas.ariaLabel = null;

  const data = JSON.parse(figure.querySelector("script").textContent);
  const [rows, remark] = follows ? followTable(figure, data.rows, width) : [data.rows, ""];
  if (rows.length < (figure.dataset.kind === "wins" ? 2 : 1)) {
    canvas.textContent = "Too few entries match.";
    return;
  }
  const { spec, legend = [] } = KINDS[figure.dataset.kind]({ ...data, rows }, width);
  const options = {
    mode: "vega-lite",
    renderer: "svg",
    actions: false,
    defaultStyle: false,
    tooltip: showTip,
  };
  const { view } = await vegaEmbed(canvas, { ...spec, config: CONFIG }, options);
  drawn.set(figure, { state, view });
  view.addEventListener(
    "pointermove",
    (_, item) => (canvas.style.cursor = item?.datum?.href ? "pointer" : ""),
  );
  view.addEventListener("click", (event, item) => {
    // A touch has no hover, so there it only shows the tip.
    if (item?.datum?.href && event.pointerType !== "touch") location.assign(item.datum.href);
  });
  canvas.role = "img";
  canvas.ariaLabel = `Plot: ${figure.querySelector("h3").textContent}`;
  legendList.append(...legend.map(legendItem));
  if (remark) legendList.append(element("li", { className: "remark", textContent: remark }));
}

let pass = 0;

// One figure at a time, so that typing is never held up. A later call takes over from an earlier one.
async function drawAll(delay) {
  const own = ++pass;
  const main = document.querySelector("main");
  main.dataset.plots = "drawing";
  for (const [at, figure] of document.querySelectorAll(".plot").entries()) {
    if (figure.closest("details:not([open])")) continue;
    await new Promise((resume) => setTimeout(resume, at ? 0 : delay));
    if (own !== pass) return;
    await draw(figure).catch((error) => {
      figure.querySelector(".canvas").textContent = "This plot could not be drawn.";
      console.error(error);
    });
  }
  if (own === pass) main.dataset.plots = "drawn";
}

new ResizeObserver(() => drawAll(pass ? 100 : 0)).observe(document.querySelector("footer"));
document.addEventListener("toggle", () => drawAll(0), true);
ranking?.addEventListener("change", () => drawAll(200));
addEventListener("scroll", () => (tip.hidden = true), { passive: true });
