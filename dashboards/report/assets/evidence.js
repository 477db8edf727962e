// The panel that shows one meter.

const FINDINGS = { theft: "theft", clean: "good", meter_fault: "fault" };

const caption = (title, ...notes) => html("figcaption", "", html("h3", "", title), html("span", "note", ...notes));
const item = (...parts) => html("li", "", ...parts);
const listed = (title, note, items) =>
  items.length > 0 && html("figure", "", caption(title, note), html("ul", "list", items));

function rampKey(low, high) {
  const href = raster(32, 1, HEAT, (at) => at / 31);
  return [low, fill(html("img", "ramp"), { src: href, alt: "to" }, []), high];
}

function summary(lead, report) {
  const [tone, status] = statusOf(lead);
  return html("div", "summary", html("h2", "", lead.id), status && tag(tone, status),
    html("dl", "",
      stat("probability of theft", percent(lead.probability), tone),
      stat(`kWh at stake, with ${report.daysAhead} more days`, whole(lead.stake)),
      report.price !== null && lead.stake !== null && stat("money at stake", whole(lead.stake * report.price)),
      lead.rank !== null && stat(`rank of ${whole(report.graded)}`, whole(lead.rank))));
}

function episodeList({ episodes }) {
  const items = [...episodes].reverse().map((episode) =>
    item(tag(toneOf(episode), spaced(episode.kind)), html("span", "grow", episode.summary),
      html("span", "note", `${shortDate(episode.first)} to ${longDate(episode.last)}, ${episode.state}`)));
  return listed("Episodes", "", items);
}

function peerList({ peers, peerCount }) {
  const items = peers.map(({ name, unit, values: [own, usual] }) =>
    item(html("span", "grow", name), html("span", "", `${amount(own)} ${unit}`),
      html("span", "note", `peers ${amount(usual)}`)));
  const note = `median of ${whole(peerCount)} meters; each over its whole past or, if higher, its last two weeks`;
  return listed("Against its peers", note, items);
}

function similarList({ similar }) {
  const items = similar.map(({ meter_id, finding, day }) =>
    item(html("span", "grow", meter_id), day && html("span", "note", longDate(day)),
      tag(FINDINGS[finding], spaced(finding))));
  return listed("Similar inspected meters", "closest first", items);
}

function applianceList({ appliances }) {
  if (!appliances) return null;
  const most = Math.max(...appliances.uses.map(({ kwh }) => kwh)) || 1;
  const items = appliances.uses.map(({ name, kwh, note }) =>
    item(html("span", "grow", spaced(name)), note && html("span", "note long", note),
      kwh !== null && [html("span", "", `${amount(kwh)} kWh`), bar("info", kwh / most)]));
  if (appliances.fault) items.unshift(item(tag("fault", "appliance fault"), html("span", "grow", appliances.fault)));
  return listed("Appliances", appliances.span, items);
}

function showEvidence(lead, meter, report) {
  const panel = byId("evidence");
  const reasons = (words) => html("p", `reasons ${statusOf(lead)[0]}`, words);
  if (!meter) {
    const held = lead.held ? `Held back: ${lead.held}. ` : "";
    const advice = "To stay small, this file has charts only for the leading meters. " +
      "The command “meterwatch explain” makes a page for any meter.";
    panel.replaceChildren(summary(lead, report), reasons(held + advice));
    return;
  }
  // A chart is drawn once its figure has a place, and so a width.
  const charts = [];
  function figure(heading, draw) {
    const element = html("figure", "", heading);
    charts.push(() => element.append(draw(meter, Math.max(element.clientWidth, 200))));
    return element;
  }
  const key = (name) => html("span", `key ${name}`, name);
  const peersKwh = lead.basis === "peers" && lead.since ? meter.peers[0].values[1] : null;
  const robbed = meter.episodes.some((episode) => toneOf(episode) === "theft");
  const drawn = meter.kwh.length ? [
    figure(
      caption("Metered against expected, kWh a day", key("metered"), key("expected"),
        robbed && key("missing"), peersKwh !== null && key("peers")),
      (_, width) => useChart(meter, peersKwh, width)),
    meter.heat
      ? figure(caption("Load by day and half hour",
          rampKey(`${whole(meter.heat.watts[0])} W`, `${whole(meter.heat.watts.at(-1))} W`)), heatChart)
      : figure(caption("Use by week and weekday",
          rampKey("0", `${amount(Math.max(...meter.kwh))} kWh`)), calendarChart),
    html("div", "panels",
      figure(caption("Trend", "7-day mean, kWh"), trendChart),
      figure(caption("Weekly season", "kWh from trend"), seasonChart),
      figure(caption("Gramian angular field"), gramianChart)),
  ] : [];
  panel.replaceChildren();
  fill(panel, {}, [
    summary(lead, report), reasons(meter.reasons), drawn, episodeList(meter),
    html("div", "panels", peerList(meter), similarList(meter), applianceList(meter)),
    meter.episode && html("p", "note", `Episode ${meter.episode}. Only a visit can confirm theft.`),
  ]);
  charts.forEach((draw) => draw());
}
