async function unpack() {
  const packed = atob(byId("data").textContent);
  const bytes = new Uint8Array(packed.length);
  for (let at = 0; at < bytes.length; at++) bytes[at] = packed.charCodeAt(at);
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("gzip"))).json();
}

function showTotals({ meters, thefts, hidden, alerts, visits, held }) {
  fill(byId("totals"), {}, [
    stat("meters", whole(meters)),
    stat("episodes", whole(alerts)),
    stat("suspected thefts open", whole(thefts), thefts ? "theft" : ""),
    stat("kWh missing in them", whole(hidden)),
    visits > 0 && stat("visits", whole(visits)),
    held > 0 && stat("held back", whole(held)),
  ]);
}

const report = await unpack();
const names = Object.keys(report.columns);
const leads = report.columns.id.map((_, at) => {
  const lead = {};
  for (const name of names) lead[name] = report.columns[name][at];
  return lead;
});
const evidence = new Map(report.evidence);
const show = (lead) => showEvidence(lead, evidence.get(lead.id), report);

const until = report.today ? `, to ${longDate(report.today)} (${report.timezone})` : "";
byId("title").textContent = report.title + until;
document.title = `${report.totals ? report.title : leads[0].id} · meterwatch`;
if (report.totals) {
  showTotals(report.totals);
  const table = new LeadTable(leads, report.totals.meters, show);
  onresize = () => leads.length && table.select(table.selected ?? leads[0]);
  onresize();
} else {
  document.body.className = "alone";
  show(leads[0]);
  onresize = () => show(leads[0]);
}
document.body.dataset.ready = "true";
