#include "tools/report/junit.h"

#include <fmt/format.h>

#include <algorithm>
#include <boost/property_tree/xml_parser.hpp>
#include <sstream>

#include "tools/report/json.h"

namespace tenon {
namespace {

/// XML cannot hold control characters or broken UTF-8, even escaped.
std::string xml_safe(const std::string& text) {
  auto safe = Json::parse(json_text(text)).get<std::string>();
  std::ranges::replace_if(
      safe, [](unsigned char c) { return c < ' ' && c != '\n' && c != '\t'; }, '?');
  return safe;
}

}  // namespace

std::string junit_text(const std::string& suite_name, const std::vector<JunitCase>& cases) {
  namespace tree = boost::property_tree;
  tree::ptree document;
  tree::ptree& suite = document.add("testsuites.testsuite", "");
  suite.put("<xmlattr>.name", suite_name);
  suite.put("<xmlattr>.tests", cases.size());
  suite.put("<xmlattr>.failures",
            std::ranges::count(cases, std::string("failure"), &JunitCase::fault));
  suite.put("<xmlattr>.errors", std::ranges::count(cases, std::string("error"), &JunitCase::fault));
  for (const JunitCase& each : cases) {
    tree::ptree& test = suite.add("testcase", "");
    test.put("<xmlattr>.classname", xml_safe(each.group));
    test.put("<xmlattr>.name", xml_safe(each.name));
    test.put("<xmlattr>.time", fmt::format("{:.3f}", each.seconds));
    if (each.fault.empty()) continue;
    tree::ptree& fault = test.put(each.fault, xml_safe(each.details));
    fault.put("<xmlattr>.type", each.type);
    fault.put("<xmlattr>.message", xml_safe(each.message));
  }
  std::ostringstream text;
  tree::write_xml(text, document, tree::xml_writer_make_settings<std::string>(' ', 2));
  return text.str();
}

}  // namespace tenon
