#include <tenon/tenon.h>

int main() {
  const tenon::Model original = tenon::parse_model({"example", R"(
    g (float[3] x) => (float[3] y) { n = Neg(x)  e = Exp(n)  r = Reciprocal(e)  y = Identity(r) }
  )"});

  // 1 / exp(-x) = exp(x)
  const tenon::Pattern x = tenon::wildcard();
  const tenon::Pattern pattern =
      tenon::is_op("Reciprocal")(tenon::is_op("Exp")(tenon::is_op("Neg")(x)));
  const auto to = [&](const char* op) {
    return [&x, op](const tenon::Match& match, tenon::Draft& draft) {
      return draft.op(op, {match[x]});
    };
  };

  tenon::Model model = original;
  fmt::print("to Tanh: {} rejected\n", tenon::rewrite(model, pattern, to("Tanh")).rejected);

  tenon::RuleSet rules = tenon::to_rule_set({tenon::Library().load("no-ops")});
  rules.rules.push_back(tenon::make_rule("InvertExp", pattern, to("Exp")));
  const tenon::OptimizeReport report = tenon::optimize(model, rules);
  if (!report.is_sound()) return 1;
  fmt::print("to Exp: {} node\n", tenon::node_total(report.ops_after));

  const tenon::FuzzReport fuzzed = tenon::fuzz(
      {tenon::make_pack("mine",
                        {rules.rules.back(), tenon::make_rule("Wrong", pattern, to("Tanh"))})},
      {.cases = 50});
  if (fuzzed.rules.at(0).verdict != tenon::FuzzVerdict::passed ||
      !fuzzed.rules.at(1).counterexample)
    return 1;

  const tenon::NamedTensors inputs = {{"x", tenon::Tensor::zeros(tenon::DType::float32, {3})}};
  const auto y = std::get<tenon::Tensor>(tenon::run(model.graph, inputs).front());
  fmt::print("y: {}\n", tenon::to_string(y));
}
