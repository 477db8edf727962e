// The lead table. Only the rows in view exist as elements, so its length costs nothing.

const ROW_HEIGHT = 34;
const COLUMNS = [
  { name: "rank", title: "#", first: 1, cell: (lead) => whole(lead.rank) },
  { name: "id", title: "Meter", first: 1, cell: (lead) => fill(html("span", "", lead.id), { title: lead.id }, []) },
  {
    name: "probability", title: "Probability", first: -1,
    cell: (lead) => [bar(lead.basis === "episode" ? "theft" : "info", lead.probability), percent(lead.probability)],
  },
  { name: "stake", title: "kWh at stake", first: -1, cell: (lead) => whole(lead.stake) },
  {
    name: "status", title: "Status", first: -1, value: (lead) => statusOf(lead)[1],
    cell: (lead) => statusOf(lead)[1] && tag(...statusOf(lead)),
  },
];
const FILTERS = {
  All: () => true,
  Visits: (lead) => lead.chosen,
  Theft: (lead) => lead.basis === "episode",
  Alerts: (lead) => lead.alerts,
  Held: (lead) => lead.held,
};

class LeadTable {
  constructor(leads, fleetSize, onSelect) {
    Object.assign(this, { leads, fleetSize, onSelect, filter: "All", column: COLUMNS[0], direction: 1 });
    this.sorted = leads;
    this.scroller = byId("scroller");
    this.scroller.onscroll = () => this.draw();
    this.scroller.onkeydown = (event) => this.step(event);
    const rankWidth = Math.max(16 + 8 * whole(leads.length).length, 40);
    const idWidth = 8 * Math.max(...leads.slice(0, 100).map((lead) => lead.id.length), 12);
    document.body.style.setProperty("--rank-width", `${rankWidth}px`);
    document.body.style.setProperty("--table-width", `calc(${rankWidth + idWidth}px + 47ch)`);
    byId("search").oninput = () => this.narrow();
    this.buttons = Object.keys(FILTERS).filter((name) => leads.some(FILTERS[name])).map((name) =>
      this.button(name, () => Object.assign(this, { filter: name }).narrow()));
    this.headings = COLUMNS.map((column) =>
      html("th", column.name, this.button(column.title, () => this.sort(column))));
    byId("filters").append(...this.buttons);
    byId("headings").append(...this.headings);
    this.narrow();
  }

  button(words, onclick) {
    return Object.assign(html("button", "", words), { onclick });
  }

  sort(column) {
    this.direction = column === this.column ? -this.direction : column.first;
    this.column = column;
    const values = this.leads.map(column.value ?? ((lead) => lead[column.name]));
    const compare = (a, b) =>
      (a === null) - (b === null) || this.direction * ((a > b) - (a < b));
    this.sorted = [...values.keys()].sort((a, b) => compare(values[a], values[b])).map((at) => this.leads[at]);
    this.narrow();
  }

  narrow() {
    const wanted = byId("search").value.trim().toLowerCase();
    const passes = FILTERS[this.filter];
    this.shown = this.sorted.filter((lead) => passes(lead) && (!wanted || lead.id.toLowerCase().includes(wanted)));
    for (const button of this.buttons) button.ariaPressed = button.textContent === this.filter;
    this.headings.forEach((heading, at) => {
      heading.ariaSort = COLUMNS[at] !== this.column ? null : this.direction > 0 ? "ascending" : "descending";
    });
    const cut = this.leads.length < this.fleetSize ? `, the leading ones of ${whole(this.fleetSize)}` : "";
    byId("count").textContent = `${whole(this.shown.length)} of ${whole(this.leads.length)} meters${cut}. ` +
      "Rank is by probability × energy at stake.";
    this.scroller.scrollTop = 0;
    this.draw();
  }

  select(lead) {
    this.selected = lead;
    this.onSelect(lead);
    this.draw();
  }

  step(event) {
    const stride = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    const at = this.shown.indexOf(this.selected) + stride;
    if (!this.shown[at]) return;
    event.preventDefault();
    const { scrollTop, clientHeight } = this.scroller;
    this.scroller.scrollTop = Math.min(Math.max(scrollTop, (at + 2) * ROW_HEIGHT - clientHeight), at * ROW_HEIGHT);
    this.select(this.shown[at]);
  }

  draw() {
    const first = Math.max(Math.floor(this.scroller.scrollTop / ROW_HEIGHT) - 5, 0);
    const visible = this.shown.slice(first, first + Math.ceil(innerHeight / ROW_HEIGHT) + 10);
    const gap = (rows) => {
      const row = html("tr");
      row.style.height = `${rows * ROW_HEIGHT}px`;
      return row;
    };
    const rows = visible.map((lead) =>
      Object.assign(html("tr", "lead", COLUMNS.map(({ name, cell }) => html("td", name, cell(lead)))), {
        ariaSelected: lead === this.selected,
        onclick: () => this.select(lead),
      }));
    byId("rows").replaceChildren(gap(first), ...rows, gap(this.shown.length - first - visible.length));
  }
}
