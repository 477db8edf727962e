// Elements and numbers. Strings become text nodes, never markup.

const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.flat().filter((child) => child || child === 0));
  return element;
}

const html = (tag, className, ...children) =>
  fill(document.createElement(tag), className ? { class: className } : {}, children);

const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

const dateOf = (day) => new Date(day * 86_400_000);
const weekdayOf = (day) => (day + 3) % 7;
const WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
const MONTHS = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const shortDate = (day) => `${dateOf(day).getUTCDate()} ${MONTHS[dateOf(day).getUTCMonth()]}`;
const longDate = (day) => `${shortDate(day)} ${dateOf(day).getUTCFullYear()}`;

const NONE = "–";
const WHOLE = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });
const FINE = new Intl.NumberFormat("en", { maximumSignificantDigits: 3 });
const whole = (value) => (value === null ? NONE : WHOLE.format(value));
const amount = (value) => (value === null ? NONE : (value < 100 ? FINE : WHOLE).format(value));
const spaced = (name) => name.replaceAll("_", " ");

function percent(chance) {
  if (chance === null) return NONE;
  if (chance > 0.99) return ">99%";
  if (chance < 0.001) return "<0.1%";
  return `${(100 * chance).toFixed(chance < 0.0995 ? 1 : 0)}%`;
}

const tag = (tone, text) => html("span", `tag ${tone}`, text);

function bar(tone, share) {
  const filled = html("i");
  filled.style.width = `${100 * share}%`;
  return html("span", `bar ${tone}`, filled);
}

const stat = (name, value, tone) => html("div", tone, html("dt", "", name), html("dd", "", value));

const BASES = {
  episode: ["theft", "Suspected theft"],
  tamper: ["fault", "Tamper event"],
  inspections: ["fault", "Like past finds"],
  labelled_model: ["info", "Your model"],
  own_past: ["info", "Below its past"],
  peers: ["info", "Unlike its peers"],
  base_rate: ["plain", "No evidence"],
  too_few_days: ["plain", "Too few days"],
};
const NOTABLE = 0.02;

// The tone and the words of the one thing most worth knowing about a lead.
function statusOf(lead) {
  if (lead.held) return ["plain", "Held back"];
  if (lead.noAccess) return ["fault", "No access"];
  if (lead.chosen === "random") return ["good", "Random visit"];
  const faint = lead.probability < NOTABLE && ["own_past", "peers"].includes(lead.basis);
  if (!faint) return BASES[lead.basis];
  return lead.alerts ? ["fault", `${lead.alerts} alert${lead.alerts > 1 ? "s" : ""}`] : ["plain", ""];
}
