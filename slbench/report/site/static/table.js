// Sorts, filters and searches the ranking. It tells the plots which rows match, by their place in the ranking.
(() => {
  "use strict";
  const FIRST_ROWS = 25;
  const table = document.getElementById("standings");
  if (!table) return;
  const [form, count, more] = ["filters", "count", "more"].map((id) => document.getElementById(id));
  const ranked = [...table.tBodies[0].rows];
  const places = new Map(ranked.map((row, place) => [row, place]));
  const collator = new Intl.Collator("en", { numeric: true });
  let ordered = ranked;
  let expanded = false;

  function sortBy(heading) {
    const current = heading.getAttribute("aria-sort");
    const direction = { ascending: "descending", descending: "ascending" }[current] ?? heading.dataset.first;
    table.querySelector("[aria-sort]").removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", direction);

    const sign = direction === "ascending" ? 1 : -1;
    const compare = heading.matches(".number, .rank") ? (a, b) => a - b : collator.compare;
    const value = (cell) => cell.dataset.value ?? cell.firstChild?.textContent ?? "";
    const keyed = ranked.map((row) => [value(row.cells[heading.cellIndex]), row]);
    // Rows without a value come last in both directions.
    keyed.sort(([a], [b]) => (a === "") - (b === "") || sign * compare(a, b));
    ordered = keyed.map(([, row]) => row);
    table.tBodies[0].append(...ordered);
    update();
  }

  function update() {
    const { words, ...choices } = Object.fromEntries(new FormData(form));
    const wanted = words.toLowerCase().split(/\s+/);
    const matching = ordered.filter(
      ({ dataset }) =>
        wanted.every((word) => dataset.words.toLowerCase().includes(word)) &&
        Object.entries(choices).every(([name, choice]) => !choice || dataset[name] === choice),
    );
    const shown = new Set(expanded ? matching : matching.slice(0, FIRST_ROWS));
    for (const row of ranked) row.hidden = !shown.has(row);
    table.classList.toggle("by-kind", Boolean(choices.labels));

    const among = choices.labels ? `, ranked among the ${choices.labels}` : "";
    const entries = `${ranked.length} ${ranked.length === 1 ? "entry" : "entries"}`;
    count.textContent = shown.size ? `Showing ${shown.size} of ${entries}${among}.` : "No entry matches.";
    more.hidden = matching.length <= FIRST_ROWS;
    more.textContent = expanded ? `Show the first ${FIRST_ROWS}` : `Show all ${matching.length}`;

    const matched = JSON.stringify(matching.map((row) => places.get(row)));
    if (matched !== table.dataset.matching) {
      table.dataset.matching = matched;
      table.dispatchEvent(new Event("change"));
    }
  }

  table.tHead.addEventListener("click", ({ target }) => {
    if (target.closest("th")) sortBy(target.closest("th"));
  });
  more.addEventListener("click", () => {
    expanded = !expanded;
    update();
  });
  form.addEventListener("input", update);
  form.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", update); // on going back, the browser refills the form
  form.hidden = false;
  update();

  const chips = document.querySelector(".chips");
  chips.scrollLeft = chips.querySelector("[aria-current]").offsetLeft - chips.clientWidth / 2;
})();
