
// The report of `tenon fuzz`.

const withVerdict = (verdict) => data.rules.filter((rule) => rule.verdict === verdict);
const ruleText = ({ name, pack, move = "", verdict }) => `${name} ${pack} ${move} ${verdict}`;
const byCount = (counts) => Object.entries(counts).sort((a, b) => b[1] - a[1]);
const tally = (counts) => byCount(counts).map(([what, n]) => `${what} (${count(n)})`).join(", ");
const code = (text) => text && html("code", text);

function findingCard(rule) {
  const { example, suggestions = [] } = rule;
  const repair = ({ guard, kept }) => ["Passes with", [code(guard), `, and keeps ${Math.round(100 * kept)}% of its cases`]];
  return html(
    "article.card",
    html("div.heading", html("h3", rule.name), badge(rule.verdict), html("span.muted", `${rule.pack} · ${counted(rule.cases, "case")}`)),
    html(`p.reason.${rule.verdict}`, example?.reason ?? rule.reason),
    example && [
      drawChange(example),
      facts([
        ...example.inputs.map(([name, tensor]) => [name, code(tensor)]),
        ["Expected", code(example.expected)],
        ["Actual", code(example.actual)],
        ...suggestions.map(repair),
        ["Saved in", code(rule.counterexample)],
      ]),
      html("details", html("summary", "As text"), html("pre", example.text)),
    ],
    !example && facts([["Turned down by", tally(rule.refusals)]]),
  );
}

function coverage(rule) {
  const guard = ({ guard, needed, reason }) => [code(guard), [badge(needed ? "needed" : "idle"), " ", reason]];
  return html(
    "details",
    html("summary", rule.name),
    facts([
      ["Move", rule.move],
      ["Tolerance", rule.tolerance > 0 && String(rule.tolerance)],
      ["Imprecise", rule.imprecise > 0 && counted(rule.imprecise, "case")],
      ...Object.entries(rule.coverage).map(([aspect, counts]) => [aspect, tally(counts)]),
      ["Turned down by", tally(rule.refusals)],
      ...(rule.guards ?? []).map(guard),
    ]),
  );
}

function verdictTable(rules) {
  const row = (rule) => [coverage(rule), rule.pack, badge(rule.verdict), count(rule.cases), count(rule.tried)];
  return html("div.card.verdicts", table([data.whole ? "Pack" : "Rule", "Pack", "Verdict", "#Cases", "#Graphs tried"], rules.map(row)));
}

const total = (key) => data.rules.reduce((sum, rule) => sum + rule[key], 0);
const noun = data.whole ? "pack" : "rule";

showReport(
  "fuzz",
  `${count(withVerdict("passed").length)} of ${counted(data.rules.length, noun)} passed`,
  html("p.muted", `A ${noun} passes after ${counted(data.wanted_cases, "case")} · seed ${data.seed} · this is testing, not proof`),
  html(
    "div.tiles",
    tile("Passed", count(withVerdict("passed").length), "no counterexample was found"),
    tile("Unsound", count(withVerdict("unsound").length), "wrong on some graph"),
    tile("Untested", count(withVerdict("untested").length), "too few cases gave evidence"),
    tile("Cases", count(total("cases")), `of ${counted(total("tried"), "graph")} tried`),
  ),
  cardSection("unsound", "Counterexamples", withVerdict("unsound"), ruleText, findingCard),
  cardSection("untested", "Untested", withVerdict("untested"), ruleText, findingCard),
  section("verdicts", "Verdicts", pager(data.rules, 200, ruleText, verdictTable)),
);
