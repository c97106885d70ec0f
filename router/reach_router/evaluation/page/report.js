const form = document.querySelector("#errors form");
const errors = [...document.querySelectorAll(".error")].map((row) => ({
  row,
  content: [...row.querySelectorAll(".text, dd")].map((part) => part.textContent.toLowerCase()).join("\n"),
}));

function filter() {
  const { words, ...choices } = Object.fromEntries(new FormData(form));
  const chosen = Object.entries(choices).filter(([, value]) => value !== "*");
  const wanted = words.toLowerCase().split(/\s+/);
  for (const { row, content } of errors) {
    const fits = chosen.every(([name, value]) => row.dataset[name] === value);
    row.hidden = !fits || !wanted.every((word) => content.includes(word));
  }
  document.querySelector("#shown").textContent = errors.filter(({ row }) => !row.hidden).length;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const sign = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = sign > 0 ? "ascending" : "descending";
  const order = (...rows) => {
    const [a, b] = rows.map((row) => row.cells[heading.cellIndex]);
    if (!heading.cellIndex) return sign * a.textContent.localeCompare(b.textContent);
    // A figure with no request to count goes last either way.
    return !a.dataset.value - !b.dataset.value || sign * (a.dataset.value - b.dataset.value);
  };
  body.append(...[...body.rows].sort(order));
}

form.addEventListener("input", filter);
form.addEventListener("submit", (event) => event.preventDefault());
form.addEventListener("reset", () => setTimeout(filter)); // the fields are cleared after the event
for (const cell of document.querySelectorAll("#matrix button")) {
  cell.addEventListener("click", () => {
    form.reset();
    form.elements.labelled.value = cell.dataset.labelled;
    form.elements.decided.value = cell.dataset.decided;
    filter();
    document.querySelector("#errors").scrollIntoView();
  });
}
for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => sortBy(heading));
}
