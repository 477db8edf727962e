// What is derived from a meter's daily totals. A day that was not measured is null.

function mean(values) {
  const known = values.filter((value) => value !== null);
  return known.length ? known.reduce((sum, value) => sum + value) / known.length : null;
}

// The classical decomposition: a centred week's mean, then each weekday's mean departure from it.
function trendOf(kwh) {
  return kwh.map((value, at) => (value === null ? null : mean(kwh.slice(Math.max(at - 3, 0), at + 4))));
}

function weeklySeason(kwh, first) {
  const trend = trendOf(kwh);
  const departures = kwh.map((value, at) => (value === null ? null : value - trend[at]));
  return WEEKDAYS.map((_, weekday) =>
    mean(departures.filter((_, at) => weekdayOf(first + at) === weekday)),
  );
}

// cos(a_i + a_j), where a is the arccosine of the series scaled to [-1, 1].
function gramianField(kwh, largest) {
  const width = Math.ceil(kwh.length / largest);
  const pieces = Array.from({ length: Math.ceil(kwh.length / width) }, (_, at) =>
    mean(kwh.slice(at * width, (at + 1) * width)),
  );
  const known = pieces.filter((value) => value !== null);
  const low = Math.min(...known);
  const range = Math.max(...known) - low || 1;
  const angles = pieces.map((value) => (value === null ? null : Math.acos((2 * (value - low)) / range - 1)));
  return angles.map((a) => angles.map((b) => (a === null || b === null ? null : Math.cos(a + b))));
}

// The stretches of consecutive positions that pass a test.
function stretches(length, passes) {
  const found = [];
  for (let at = 0; at < length; at++) {
    if (!passes(at)) continue;
    if (found.at(-1)?.at(-1) === at - 1) found.at(-1).push(at);
    else found.push([at]);
  }
  return found;
}
