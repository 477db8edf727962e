// Each chart takes a meter's evidence and a width in pixels, and returns an SVG element.

const LEFT = 38;
const BOTTOM = 18;
const HEAT = [[14, 18, 48], [58, 28, 110], [134, 38, 122], [208, 66, 92], [248, 136, 66], [253, 236, 160]];
const DIVERGING = [[28, 95, 176], [247, 247, 245], [207, 63, 31]];
const UNMEASURED = [140, 150, 165, 70];

function shade(stops, share) {
  const place = share * (stops.length - 1);
  const below = Math.min(Math.floor(place), stops.length - 2);
  const mixed = stops[below].map((from, at) => from + (stops[below + 1][at] - from) * (place - below));
  return [...mixed, 255];
}

// One pixel a cell, as an image address. `shareAt` gives 0 to 1, or null for no measurement.
function raster(columns, rows, stops, shareAt) {
  const canvas = fill(document.createElement("canvas"), { width: columns, height: rows }, []);
  const pixels = new ImageData(columns, rows);
  for (let at = 0; at < columns * rows; at++) {
    const share = shareAt(at % columns, Math.floor(at / columns));
    pixels.data.set(share === null ? UNMEASURED : shade(stops, share), 4 * at);
  }
  canvas.getContext("2d").putImageData(pixels, 0, 0);
  return canvas.toDataURL();
}

const picture = (href, x, width, height) =>
  svg("image", { href, x, width, height, preserveAspectRatio: "none" });

const text = (x, y, anchor, words, className = "") =>
  svg("text", { x, y, "text-anchor": anchor, class: className }, words);

function plot(label, width, height, ...parts) {
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  return svg("svg", { class: "plot", role: "img", "aria-label": label, ...size }, ...parts);
}

function withTip(chart, describe) {
  const tip = byId("tip");
  chart.onpointerleave = () => (tip.hidden = true);
  chart.onpointermove = ({ clientX, clientY }) => {
    const box = chart.getBoundingClientRect();
    tip.textContent = describe(clientX - box.left, clientY - box.top) ?? "";
    tip.hidden = !tip.textContent;
    tip.style.left = `${Math.min(clientX + 14, innerWidth - tip.offsetWidth - 8)}px`;
    tip.style.top = `${clientY + 14}px`;
  };
  return chart;
}

// x(day) is the day's left edge.
function dayAxis(first, days, width, height) {
  const step = (width - LEFT) / days;
  const x = (day) => LEFT + (day - first) * step;
  const all = Array.from({ length: days }, (_, at) => first + at);
  const byMonth = days > 70;
  const marks = all.filter((day) => (byMonth ? dateOf(day).getUTCDate() === 1 : weekdayOf(day) === 0));
  const every = Math.ceil(62 / (step * (byMonth ? 30 : 7)));
  const kept = marks.filter((day, at) => at % every === 0 && x(day) < width - 44);
  const year = (day) => dateOf(day).getUTCFullYear();
  const name = (day, at) =>
    MONTHS[dateOf(day).getUTCMonth()] + (at && year(kept[at - 1]) === year(day) ? "" : ` ${year(day)}`);
  const labels = kept.map((day, at) => text(x(day), height - 3, "start", byMonth ? name(day, at) : shortDate(day)));
  return { x, labels, positionAt: (pixel) => Math.floor((pixel - LEFT) / step) };
}

function valueAxis(low, high, top, bottom, width) {
  const rough = (high - low || 1) / ((bottom - top) / 24);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * [1, 2, 5, 10].find((size) => size * power >= rough);
  const y = (value) => bottom - ((value - low) / (high - low || 1)) * (bottom - top);
  const labels = [];
  for (let count = Math.ceil(low / step); count * step <= high; count++) {
    const at = y(count * step);
    labels.push(svg("line", { class: "grid", x1: LEFT, x2: width, y1: at, y2: at }));
    labels.push(text(LEFT - 6, at + 4, "end", amount(count * step + 0)));
  }
  return { y, labels };
}

function tracer(first, x, y) {
  const point = (at, value) => `${x(first + at + 0.5).toFixed(1)},${y(value).toFixed(1)}`;
  const known = (values) => stretches(values.length, (at) => values[at] !== null);
  const along = (run, valueAt) => run.map((at) => point(at, valueAt(at))).join(" ");
  const path = (className, pieces) => svg("path", { class: className, d: pieces.join("") });
  const between = (className, runs, upper, lower) =>
    path(className, runs.map((run) => `M${along(run, upper)} ${along([...run].reverse(), lower)}Z`));
  return {
    between,
    line: (className, values) => path(className, known(values).map((run) => `M${along(run, (at) => values[at])}h0`)),
    under: (values) => between("under", known(values), (at) => values[at], () => 0),
  };
}

const toneOf = (episode) => (episode.kind === "suspected_theft" ? "theft" : "fault");

function marks({ episodes, events, first, kwh }, x, top, bottom, width) {
  const last = first + kwh.length - 1;
  const taken = [];
  function label(left, words, tone) {
    const length = 6.3 * words.length;
    const start = Math.min(left, width - length);
    if (taken.some(([from, to]) => start < to && from < start + length)) return null;
    taken.push([start, start + length + 6]);
    return text(start, top - 5, "start", words, `label ${tone}`);
  }
  const theftsFirst = [...episodes].sort((a, b) => toneOf(b).localeCompare(toneOf(a)));
  const spans = theftsFirst.filter((episode) => episode.last >= first).map((episode) => {
    const left = x(Math.max(episode.first, first));
    const box = { x: left, y: top, width: Math.max(x(Math.min(episode.last, last) + 1) - left, 2) };
    return svg("g", { class: `episode ${toneOf(episode)}` },
      svg("rect", { ...box, class: "span", height: bottom - top }),
      svg("rect", { ...box, class: "edge", height: 2.5 }),
      label(left, spaced(episode.kind), toneOf(episode)));
  });
  const lines = events.filter(({ day }) => first <= day && day <= last + 1).map(({ day, name }) =>
    svg("g", {},
      svg("line", { class: "event", x1: x(day), x2: x(day), y1: top, y2: bottom }),
      label(x(day), spaced(name), "plain")));
  return [...spans.reverse(), ...lines];
}

function useChart(meter, peersKwh, width) {
  const { first, kwh, expected } = meter;
  const [top, height] = [16, 188];
  const days = dayAxis(first, kwh.length, width, height);
  const high = 1.04 * Math.max(...kwh, ...expected, peersKwh ?? 0, 0.1);
  const values = valueAxis(0, high, top, height - BOTTOM, width);
  const trace = tracer(first, days.x, values.y);
  const thefts = meter.episodes.filter((episode) => toneOf(episode) === "theft");
  const robbed = stretches(kwh.length, (at) =>
    kwh[at] !== null && expected[at] !== null &&
    thefts.some((theft) => theft.first <= first + at && first + at <= theft.last));
  const chart = plot("Metered against expected use by day", width, height,
    values.labels, days.labels, marks(meter, days.x, top, height - BOTTOM, width),
    trace.under(kwh),
    trace.between("missing", robbed, (at) => Math.max(expected[at], kwh[at]), (at) => kwh[at]),
    peersKwh !== null && trace.line("peers", kwh.map(() => peersKwh)),
    trace.line("expected", expected), trace.line("metered", kwh));
  return withTip(chart, (pixel) => {
    const at = days.positionAt(pixel);
    if (at < 0 || at >= kwh.length) return null;
    const date = `${WEEKDAYS[weekdayOf(first + at)]} ${longDate(first + at)}`;
    return `${date}\nMetered ${amount(kwh[at])} kWh\nExpected ${amount(expected[at])} kWh`;
  });
}

function heatChart({ first, kwh, heat }, width) {
  const [slots, rowHeight] = [48, 3];
  const [count, height] = [heat.cells.length / slots, slots * rowHeight + BOTTOM];
  const start = first + kwh.length - count;
  const days = dayAxis(start, count, width, height);
  const shadeAt = (at, slot) => heat.cells.charCodeAt(at * slots + slot) - "0".charCodeAt(0);
  const clock = (slot) => `${String(slot >> 1).padStart(2, "0")}:${slot % 2 ? "30" : "00"}`;
  const image = raster(count, slots, HEAT, (at, slot) =>
    shadeAt(at, slot) < 0 ? null : shadeAt(at, slot) / (heat.watts.length - 1));
  const hours = [0, 12, 24, 36].map((slot) => text(LEFT - 6, slot * rowHeight + 9, "end", clock(slot)));
  const chart = plot("Load by day and half hour", width, height,
    picture(image, LEFT, width - LEFT, height - BOTTOM), hours, days.labels);
  return withTip(chart, (x, y) => {
    const [at, slot] = [days.positionAt(x), Math.floor(y / rowHeight)];
    if (at < 0 || at >= count || slot < 0 || slot >= slots) return null;
    const watts = heat.watts[shadeAt(at, slot)];
    const load = watts === undefined ? "Not measured, or exporting" : `About ${whole(watts)} W`;
    return `${longDate(start + at)}, ${clock(slot)}\n${load}`;
  });
}

function calendarChart({ first, kwh }, width) {
  const [rowHeight, monday] = [16, first - weekdayOf(first)];
  const [weeks, height] = [Math.ceil((first + kwh.length - monday) / 7), 7 * rowHeight + BOTTOM];
  const high = Math.max(...kwh) || 1;
  const image = raster(weeks, 7, HEAT, (week, weekday) => {
    const value = kwh[monday + 7 * week + weekday - first] ?? null;
    return value === null ? null : value / high;
  });
  return plot("Use by week and weekday", width, height,
    picture(image, LEFT, width - LEFT, height - BOTTOM),
    WEEKDAYS.map((name, at) => text(LEFT - 6, at * rowHeight + 12, "end", name)),
    dayAxis(monday, 7 * weeks, width, height).labels);
}

const SMALL = 118;

function trendChart({ first, kwh }, width) {
  const trend = trendOf(kwh);
  const days = dayAxis(first, kwh.length, width, SMALL);
  const values = valueAxis(0, 1.05 * Math.max(...trend, 0.1), 4, SMALL - BOTTOM, width);
  const trace = tracer(first, days.x, values.y);
  return plot("Trend", width, SMALL, values.labels, days.labels, trace.under(trend), trace.line("metered", trend));
}

function seasonChart({ first, kwh }, width) {
  const season = weeklySeason(kwh, first);
  const reach = Math.max(1.1 * Math.max(...season.map(Math.abs)), 0.1 * mean(kwh), 0.1);
  const { y, labels } = valueAxis(-reach, reach, 4, SMALL - BOTTOM, width);
  const step = (width - LEFT) / 7;
  const columns = season.map((value, at) =>
    svg("rect", {
      class: "column info", x: LEFT + (at + 0.2) * step, width: 0.6 * step, rx: 1.5,
      y: Math.min(y(0), y(value)), height: Math.abs(y(value) - y(0)),
    }, svg("title", {}, `${WEEKDAYS[at]}: ${value === null ? NONE : value.toFixed(2)} kWh`)));
  const names = WEEKDAYS.map((name, at) => text(LEFT + (at + 0.5) * step, SMALL - 3, "middle", name));
  return plot("Weekly season", width, SMALL, labels, columns, names);
}

function gramianChart({ kwh }, width) {
  const field = gramianField(kwh, SMALL / 2);
  const image = raster(field.length, field.length, DIVERGING, (column, row) =>
    field[row][column] === null ? null : (field[row][column] + 1) / 2);
  const words = ["Each period against", "every other. A lasting", "change splits the", "square into blocks."];
  return plot("Gramian angular field", width, SMALL, picture(image, 0, SMALL, SMALL),
    words.map((line, at) => text(SMALL + 10, 12 + 15 * at, "start", line)));
}
