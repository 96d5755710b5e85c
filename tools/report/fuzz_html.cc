#include "tools/report/fuzz_report.h"
#include "tools/report/page.h"

namespace tenon {
namespace {

PageData counterexample_data(const Counterexample& example) {
  constexpr int64_t kShown = 12;
  const auto text = [](const Tensor& tensor) { return tensor ? to_string(tensor, kShown) : ""; };
  PageData data = {{"reason", example.reason},
                   {"before", drawing_data(draw(example.before.graph))},
                   {"after", drawing_data(draw(example.after.graph))},
                   {"text", to_text(example)},
                   {"inputs", PageData::array()},
                   {"expected", text(example.expected)},
                   {"actual", text(example.actual)}};
  for (const auto& [name, tensor] : example.inputs)
    data["inputs"].push_back(PageData::array({name, text(tensor)}));
  return data;
}

}  // namespace

std::string to_html(const FuzzReport& report, const std::filesystem::path& folder) {
  PageData data = PageData::parse(to_json(report, folder));
  data["seed"] = std::to_string(report.seed);  // JavaScript's numbers would round it
  data["wanted_cases"] = report.wanted_cases;
  for (size_t i = 0; i < report.rules.size(); ++i) {
    if (const auto& example = report.rules[i].counterexample)
      data["rules"][i]["example"] = counterexample_data(*example);
  }
  return assemble_page("fuzz.js", data);
}

}  // namespace tenon
