#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "engine/ops/opset.h"
#include "engine/ops/registry.h"
#include "engine/ops/schema.h"
#include "tests/catch.h"

namespace tenon {
namespace {

/// Each version of an op in the schemas, also under its former names, by the opset that brought it.
std::map<int, const Schema*> schemas_of(const std::string& op) {
  std::vector<std::string_view> names = {op};
  for (const OpVersion& version : versions_of(op)) {
    if (!version.former_name.empty()) names.push_back(version.former_name);
  }
  std::map<int, const Schema*> schemas;
  for (const std::string_view name : names) {
    for (int opset = kOldestOpset; opset <= kOpset + 100; ++opset) {
      if (const Schema* schema = find_schema(name, opset)) schemas[schema->since] = schema;
    }
  }
  return schemas;
}

TEST_CASE("every version in the schemas is classified in its op's record") {
  std::vector<std::string> unclassified, invented;
  int newest = 0;
  for (const std::string& op : standard_ops()) {
    std::map<int, const Schema*> schemas = schemas_of(op);
    newest = std::max(newest, schemas.rbegin()->first);
    schemas.erase(schemas.begin());
    const std::vector<OpVersion>& versions = versions_of(op);
    INFO(op);
    CHECK(std::ranges::is_sorted(versions, {}, &OpVersion::since));
    for (const auto& [since, schema] : schemas) {
      if (!schema->only_adds_dtypes && std::ranges::count(versions, since, &OpVersion::since) == 0)
        unclassified.push_back(fmt::format("{}-{}", op, since));
    }
    for (const OpVersion& version : versions) {
      if (!schemas.contains(version.since))
        invented.push_back(fmt::format("{}-{}", op, version.since));
    }
  }
  CHECK(unclassified == std::vector<std::string>());
  CHECK(invented == std::vector<std::string>());
  CHECK(newest == kOpset);
}

TEST_CASE("a compatible version keeps the attributes, defaults and dtypes of the one before") {
  for (const std::string& op : standard_ops()) {
    const Schema* before = nullptr;
    for (const auto& [since, after] : schemas_of(op)) {
      const auto lifts = [since = since](const OpVersion& version) {
        return version.since == since && version.lift;
      };
      if (before && std::ranges::none_of(versions_of(op), lifts)) {
        INFO(op << "-" << since);
        for (const auto& [name, formal] : before->attributes) {
          INFO(name);
          REQUIRE(after->attributes.contains(name));
          CHECK((!formal.fallback || formal.fallback == after->attributes.at(name).fallback));
        }
        for (size_t i = 0; i < before->inputs.size(); ++i)
          CHECK((before->inputs[i].allowed[0] & ~after->input(i)->allowed[0]) == 0);
      }
      before = after;
    }
  }
}

TEST_CASE("an op that changed since the default opset still runs as stored rules mean it") {
  for (const std::string& op : standard_ops()) {
    if (!find_schema(op, kDefaultOpset) || version_for(op, kDefaultOpset) == 0) continue;
    INFO(op);
    CHECK(find_definition(NodeInfo{.op = op, .version = kDefaultOpset}));
  }
}

}  // namespace
}  // namespace tenon
