// A table that sorts, searches and shows a page at a time, however many rows it has.

const COLLATOR = new Intl.Collator("en", { numeric: true });

// A column is {title, value, show, hint, kind}: `value` sorts, and `show` formats it.
const textColumn = (title, value, more) => ({
  title,
  value,
  show: (text) => text,
  kind: "",
  ...more,
});
const numberColumn = (title, value, more) => ({
  title,
  value,
  show: number,
  kind: "number",
  ...more,
});

class Table {
  constructor(panel, options) {
    Object.assign(this, { pageSize: 10, keep: () => true, controls: [], picked: null }, options);
    this.search = element("input", {
      type: "search",
      placeholder: this.hint,
      ariaLabel: this.hint,
    });
    this.search.oninput = () => this.filter();
    this.position = element("output");
    this.back = element(
      "button",
      { ariaLabel: "Previous page", onclick: () => this.turn(-1) },
      "‹",
    );
    this.next = element("button", { ariaLabel: "Next page", onclick: () => this.turn(1) }, "›");
    this.headings = this.columns.map((column, at) =>
      element(
        "th",
        { className: column.kind, title: column.hint ?? "" },
        element("button", { onclick: () => this.sort(at) }, column.title),
      ),
    );
    this.body = element("tbody");
    const tools = [this.search, ...this.controls, this.position, this.back, this.next];
    const table = element(
      "table",
      {},
      element("thead", {}, element("tr", {}, this.headings)),
      this.body,
    );
    panel.replaceChildren(
      element(
        "div",
        { className: "tools", hidden: this.rows.length <= this.pageSize && !this.controls.length },
        tools,
      ),
      element("div", { className: "rows" }, table),
    );
    this.rows = [...this.rows];
    this.texts = new Map();
    this.sortedBy === undefined ? this.filter() : this.sort(this.sortedBy);
  }

  // Numbers start with the largest and text with A. Empty cells stay last.
  sort(at) {
    const { value, kind } = this.columns[at];
    const was = this.headings[at].ariaSort;
    const sign = (was ? was === "ascending" : kind === "number") ? -1 : 1;
    for (const heading of this.headings) heading.ariaSort = null;
    this.headings[at].ariaSort = sign > 0 ? "ascending" : "descending";
    const isEmpty = (cell) => cell == null || cell === "";
    const compare = (a, b) => (typeof a === "number" ? a - b : COLLATOR.compare(a, b));
    this.rows = this.rows
      .map((row) => [value(row), row])
      .sort(([a], [b]) =>
        isEmpty(a) || isEmpty(b) ? isEmpty(a) - isEmpty(b) : sign * compare(a, b),
      )
      .map(([, row]) => row);
    this.filter();
  }

  // A row must hold every word.
  filter() {
    const words = this.search.value.toLowerCase().split(/\s+/).filter(Boolean);
    const holds = (row, word) => {
      if (!this.texts.has(row)) this.texts.set(row, this.text(row).toLowerCase());
      return this.texts.get(row).includes(word);
    };
    this.found = this.rows.filter(
      (row) => this.keep(row) && words.every((word) => holds(row, word)),
    );
    this.first = 0;
    this.draw();
  }

  turn(pages) {
    this.first += pages * this.pageSize;
    this.draw();
  }

  // Marks a row, and turns to it if the table has it.
  reveal(row) {
    this.picked = row;
    if (this.rows.includes(row) && !this.found.includes(row)) {
      this.search.value = "";
      this.filter();
    }
    const at = this.found.indexOf(row);
    if (at >= 0) this.first = at - (at % this.pageSize);
    this.draw();
  }

  across(className, content) {
    return element("tr", { className }, element("td", { colSpan: this.columns.length }, content));
  }

  lines(row) {
    const cells = this.columns.map(({ value, show, kind }) =>
      element("td", { className: kind }, value(row) == null ? "–" : show(value(row), row)),
    );
    const isPicked = row === this.picked;
    const line = element("tr", { className: isPicked ? "picked" : "" }, cells);
    if (this.onPick || this.detail) {
      onActivation(line, () => {
        const other = isPicked ? null : row;
        this.onPick ? this.onPick(other) : this.reveal(other);
        this.body.querySelector(".picked")?.focus({ preventScroll: true });
      });
    }
    return isPicked && this.detail ? [line, this.across("detail", this.detail(row))] : [line];
  }

  draw() {
    const page = this.found.slice(this.first, this.first + this.pageSize);
    const [last, all] = [this.first + page.length, this.found.length];
    this.body.replaceChildren(...page.flatMap((row) => this.lines(row)));
    if (!all) this.body.append(this.across("muted", "Nothing matches."));
    this.position.value = all ? `${number(this.first + 1)}–${number(last)} of ${number(all)}` : "0";
    this.back.disabled = this.first === 0;
    this.next.disabled = last === all;
  }
}
