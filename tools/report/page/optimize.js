
// The report of `tenon opt`.

/** JSON has no infinity, and writes null for it. */
const errorText = (error) => (error === null ? "∞" : error === 0 ? "0" : error.toExponential(1));

function scaled(number, unit) {
  const step = Math.min(Math.floor(Math.log10(Math.max(number, 1)) / 3), 5);
  return `${Number((number / 1000 ** step).toPrecision(3))} ${["", ..."kMGTP"][step]}${unit}`.trim();
}

function changeTile(label, before, after, format) {
  const percent = before > 0 ? (100 * (after - before)) / before : 0;
  const change = `${percent < 0 ? "−" : "+"}${Math.abs(percent).toFixed(1)}%`;
  const trend = Math.abs(percent) >= 0.05 && [html(percent < 0 ? "span.fell" : "span.rose", change), " "];
  return tile(label, format(after), [trend, before === after ? "unchanged" : `from ${format(before)}`]);
}

function costTiles() {
  const { cost_before: before, cost_after: after } = data;
  const bytes = (number) => scaled(number, "B");
  return [
    html(
      "div.tiles",
      changeTile("Nodes", data.all_nodes_before, data.all_nodes_after, count),
      changeTile("FLOPs", before.flops, after.flops, (number) => scaled(number, "")),
      changeTile("Constants", before.constant_bytes, after.constant_bytes, bytes),
      changeTile("Intermediate results", before.computed_bytes, after.computed_bytes, bytes),
    ),
    before.uncounted + after.uncounted > 0 &&
      html("p.muted", `FLOPs and results leave out nodes of unknown shape: ${before.uncounted} before, ${after.uncounted} after.`),
  ];
}

function summary() {
  const nonzero = (counts) => Object.entries(counts).filter(([, n]) => n > 0).map(([what, n]) => `${count(n)} ${what}`);
  const { applied, ...fates } = data.rewrites;
  const parts = [
    data.end_to_end === "passed" && `whole-model error ${errorText(data.end_to_end_error)}`,
    data.nodes_not_run > 0 && `${counted(data.nodes_not_run, "node")} not run`,
    [`${counted(applied, "rewrite")} applied`, ...nonzero(fates)].join(", "),
    nonzero(data.passes).length > 0 && `other nodes: ${nonzero(data.passes).join(", ")}`,
    data.tolerance > 0 && `approximate by design, within ${errorText(data.tolerance)}`,
    `${data.seconds.toFixed(2)} s`,
  ];
  const reason = data.finding || data.end_to_end_reason;
  return [
    html("p", badge(data.end_to_end), " ", html("span.muted", parts.filter(Boolean).join(" · "))),
    reason && html(`p.reason.${data.finding ? "failed" : "not-run"}`, reason),
    data.hints.map((hint) => html("p.muted", hint)),
  ];
}

function opTable() {
  const [before, after] = [data.all_ops_before, data.all_ops_after].map((ops) => new Map(Object.entries(ops)));
  const rows = [...new Set([...before.keys(), ...after.keys()])].map((op) => [op, before.get(op) ?? 0, after.get(op) ?? 0]);
  rows.sort((a, b) => Math.abs(b[2] - b[1]) - Math.abs(a[2] - a[1]) || b[1] - a[1]);
  const most = Math.max(...before.values(), ...after.values());
  const bar = (n) => fill(html("i"), { style: `width: ${(100 * n) / most}%` }, []);
  return table(
    ["Op", "#Before", "#After", ""],
    rows.map(([op, was, now]) => [op, count(was), count(now), html("div.bars", bar(was), bar(now))]),
  );
}

function showRule(name) {
  const search = document.querySelector("#rewrites input");
  if (search) Object.assign(search, { value: name }).oninput();
  document.getElementById("rewrites").scrollIntoView();
}

function ruleTable() {
  if (data.rules.length === 0) return html("p.muted", "No rule fired.");
  const docs = new Map(data.docs);
  const rows = [...data.rules].sort((a, b) => b.applied - a.applied).map((rule) => [
    button("button.link", rule.name, () => showRule(rule.name)),
    fill(html("span.doc"), { title: docs.get(rule.name) ?? "" }, [docs.get(rule.name)]),
    count(rule.applied),
    errorText(rule.largest_error),
  ]);
  return table(["Rule", "", "#Fired", "#Largest error"], rows);
}

function rewriteCard(rewrite) {
  const { number, rule, move, place, status, reason, error } = rewrite;
  const notes = [move && `in ${move}`, status === "checked" && `error ${errorText(error)}`, `#${number}`];
  return html(
    "article.card",
    html("div.heading", html("h3", rule), badge(status), html("span.muted", notes.filter(Boolean).join(" · "))),
    html("p.muted", `at ${place}`),
    reason && html(`p.reason.${status}`, reason),
    drawChange(rewrite),
  );
}

function stuckCard({ move, node, reason }) {
  return html(
    "article.card",
    html("div.heading", html("h3", move), badge("stuck")),
    html("p.muted", `from ${node}`),
    html("p.reason.stuck", reason),
  );
}

const rewrites = data.exhibits.map((exhibit, i) => ({ ...exhibit, number: i + 1 }));
const wasUndone = ({ status }) => ["rejected", "skipped", "unsafe"].includes(status);
const rewriteText = ({ rule, move, place, status }) => `${rule} ${move} ${place} ${status}`;

showReport(
  "opt",
  data.title,
  summary(),
  costTiles(),
  html(
    "div.columns",
    section("ops", "Ops", html("div.card.scroll", opTable())),
    section("rules", "Rules", html("div.card.scroll", ruleTable())),
  ),
  cardSection("undone", "Undone", rewrites.filter(wasUndone), rewriteText, rewriteCard),
  cardSection("rewrites", "Rewrites", rewrites.filter((rewrite) => !wasUndone(rewrite)), rewriteText, rewriteCard),
  cardSection("stuck", "Stuck moves", data.stuck_moves, (stuck) => Object.values(stuck).join(" "), stuckCard),
);
