// The search box in the sidebar. It reads search-index.js, which tools/docs.py writes, and needs no server.
(() => {
  const root = new URL(".", document.currentScript.src);
  const MOST_NAMES = 8, MOST_HITS = 30, SNIPPET = 110;

  const element = (tag, properties, ...children) => {
    const made = Object.assign(document.createElement(tag), properties);
    made.append(...children);
    return made;
  };

  // Lower is closer: the name as typed, then but for its case or a last underscore, then its start, then any part.
  function closeness(name, query) {
    const dotted = `.${name}`, lower = dotted.toLowerCase(), wanted = query.toLowerCase();
    return [
      dotted.endsWith(`.${query}`),
      lower.endsWith(`.${wanted}`) || lower.endsWith(`.${wanted}_`),
      lower.slice(lower.lastIndexOf(".")).startsWith(`.${wanted}`),
      lower.includes(wanted),
    ].indexOf(true);
  }

  function findNames(query) {
    const bare = query.replace(/\(.*/, "").replace(/^\./, "").replace(/^sparse_ard\./, "sa.");
    return window.searchIndex.names
      .map((record) => ({ ...record, title: record.name, closeness: closeness(record.name, bare) }))
      .filter((record) => bare && record.closeness >= 0)
      .sort((a, b) => a.closeness - b.closeness)
      .slice(0, MOST_NAMES);
  }

  // A section must hold every word. A word counts most in a title, the whole phrase next, and the manual before the source.
  function findSections(query) {
    const phrase = query.toLowerCase(), words = phrase.split(/\s+/);
    const score = ({ address, title, text }) => {
      [title, text] = [title.toLowerCase(), text.toLowerCase()];
      const scores = words.map((word) => 3 * title.includes(word) + Math.log(text.split(word).length));
      const weight = /^(index|tutorials|guide)/.test(address) ? 2 : 1;
      return scores.includes(0) ? 0 : weight * scores.reduce((a, b) => a + b, 2 * text.includes(phrase));
    };
    return window.searchIndex.sections
      .map((record) => ({ ...record, score: score(record) }))
      .filter((record) => record.score)
      .sort((a, b) => b.score - a.score);
  }

  function hit({ address, name, title, text }, query) {
    const at = name ? 0 : text.toLowerCase().indexOf(query.toLowerCase().split(/\s+/)[0]);
    const start = at > 30 ? text.indexOf(" ", at - 30) + 1 : 0;
    const snippet = (start ? "…" : "") + text.slice(start, start + SNIPPET) + (text.length > start + SNIPPET ? "…" : "");
    return element("a", { href: new URL(address, root) }, element("b", {}, title), element("small", {}, snippet));
  }

  const box = element("input", { type: "search", className: "form-control", placeholder: "Search (press /)", ariaLabel: "Search" });
  const hits = element("div", { id: "search-hits", ariaLive: "polite" });
  const form = element("form", { id: "search", role: "search" }, box, hits);
  const sidebar = document.getElementById("quarto-sidebar");
  sidebar.querySelector(".sidebar-menu-container").before(form);

  let loading;
  const loaded = () =>
    (loading ??= new Promise((onload) => document.head.append(element("script", { src: new URL("search-index.js", root), onload }))));

  async function show() {
    await loaded();
    const query = box.value.trim();
    const found = query ? [...findNames(query), ...findSections(query)].slice(0, MOST_HITS) : [];
    hits.replaceChildren(...found.map((record) => hit(record, query)), ...(query && !found.length ? ["Nothing found."] : []));
  }

  box.addEventListener("focus", loaded);
  box.addEventListener("input", show);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    show().then(() => hits.querySelector("a")?.click());
  });
  form.addEventListener("keydown", (event) => {
    const stops = [box, ...hits.children], step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (!step) return;
    event.preventDefault();
    stops[stops.indexOf(event.target) + step]?.focus();
  });
  // On a phone the sidebar would go on covering a hit that is on the same page.
  hits.addEventListener("click", () => sidebar.matches(".show") && document.getElementById("quarto-sidebar-glass").click());
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target.matches("input, textarea")) return;
    event.preventDefault();
    box.focus();
  });
})();
