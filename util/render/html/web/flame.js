// The page of a flame graph over a table.

/** @typedef {Stacks & {title: string, columns: Column[], rows: Row[]}} View */

/**
 * @param {View} view
 * @param {HTMLElement} main
 */
function showView(view, main) {
  const graph = new FlameGraph("flame", view), search = searchBox("search");
  const reset = resetButton([graph]);
  const matched = make("span", { id: "matched", class: "faint" });
  const nameColumn = view.columns.findIndex(column => column.unit === "name");
  const table = new Table("table", view.columns, view.rows, nameColumn < 0 ? undefined : row => {
    table.chosen = table.chosen === row ? undefined : row;
    search.value = "";
    find(table.chosen ? name => name === row[nameColumn] : null, () => true);
    search.scrollIntoView({ block: "nearest" });
  });
  /**
   * @param {((name: string) => boolean)|null} inGraph
   * @param {(text: string) => boolean} inTable
   */
  function find(inGraph, inTable) {
    const weight = graph.search(inGraph);
    matched.textContent = inGraph ? `matched ${graph.share(weight)}` : "";
    table.filter(inTable);
  }
  search.oninput = () => {
    const matches = matcher(search.value);
    table.chosen = undefined;
    find(search.value.trim() ? matches : null, matches);
  };
  main.replaceChildren(
    card(view.title, [matched, search, reset], make("div", { class: "tall" }, graph.node)),
    make("section", {}, table.node));
  window.onresize = () => graph.draw();
  graph.draw();
}

function showFlamePage() {
  /** @type {{title: string, facts?: string[][], views?: View[]}} */
  const { title, facts = [], views = [] } = readData();
  const main = make("main", {}, make("section", {}, "Nothing was recorded."));
  const choice = make("select", { id: "view", "aria-label": "View" },
    ...views.map(view => make("option", {}, view.title)));
  startPage(title, facts);
  choice.onchange = () => showView(views[choice.selectedIndex], main);
  document.body.append(views.length > 1 ? make("p", {}, choice) : "", main);
  if (views.length) showView(views[0], main);
}

showFlamePage();
