// A table that is too wide for a phone shows each row as a block, in which every cell carries its column's name.
addEventListener("load", () => {
  const tables = [...document.querySelectorAll("main table")].filter(
    (table) => table.tHead && !table.querySelector("[colspan]"),
  );
  for (const table of tables) {
    for (const cell of table.querySelectorAll("tbody tr > *")) {
      // Counted from the right, since a label that spans rows leaves those below it short on the left.
      const place = cell.cellIndex - cell.parentElement.cells.length;
      const names = [...table.tHead.rows].map((row) => [...row.cells].at(place)?.textContent ?? "");
      cell.dataset.column = names.join(" ").trim();
    }
  }
  // Sentences in three columns do fit, at a word to the line.
  const isProse = (table) =>
    table.rows[0].cells.length > 2 && [...table.querySelectorAll("td")].some((cell) => cell.textContent.length > 80);
  const phone = matchMedia("(max-width: 767px)");
  function stack() {
    for (const table of tables) table.classList.remove("stacked");
    const tooWide = tables.filter(
      (table) => phone.matches && (isProse(table) || table.scrollWidth > table.clientWidth + 1),
    );
    for (const table of tooWide) table.classList.add("stacked");
    return tooWide.length;
  }
  phone.addEventListener("change", stack);
  if (stack()) document.querySelector(":target")?.scrollIntoView(); // Which has just moved
});
