#include "engine/ops/schema.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "engine/ops/registry.h"
#include "engine/ops/signature_text.h"
#include "engine/support/embedded.h"

namespace tenon {

std::span<const EmbeddedFile> embedded_schemas();

namespace {

using Json = nlohmann::json;

std::vector<Parameter> parse_parameters(const Json& list, const Json& types) {
  std::vector<Parameter> parameters;
  for (const Json& entry : list) {
    const auto arity = entry[1] == "single"     ? Parameter::Arity::single
                       : entry[1] == "optional" ? Parameter::Arity::optional
                                                : Parameter::Arity::variadic;
    Parameter parameter{entry[0], arity, entry[2]};
    parameter.allowed.fill(UINT32_MAX);
    if (!parameter.type_variable.empty()) types[parameter.type_variable].get_to(parameter.allowed);
    parameters.push_back(std::move(parameter));
  }
  return parameters;
}

AttributeSchema parse_attribute_schema(const Json& entry) {
  using Kind = AttributeSchema::Kind;
  constexpr auto& kKinds = AttributeSchema::kKindNames;
  const auto position = std::ranges::find(kKinds, entry[0].get<std::string>()) - kKinds.begin();
  AttributeSchema attribute{static_cast<Kind>(position), entry[1]};
  const Json& value = entry[2];
  if (value.is_null()) return attribute;
  switch (attribute.kind) {
    case Kind::integer: attribute.fallback = value.get<int64_t>(); break;
    case Kind::real: attribute.fallback = value.get<float>(); break;
    case Kind::string: attribute.fallback = value.get<std::string>(); break;
    case Kind::integers: attribute.fallback = value.get<std::vector<int64_t>>(); break;
    case Kind::reals: attribute.fallback = value.get<std::vector<float>>(); break;
    default: attribute.fallback = value.get<std::vector<std::string>>();
  }
  return attribute;
}

/// The versions of one op. A model uses few of the ops, so each is parsed when it is first needed.
class History {
 public:
  void add(std::string_view line) { lines_.push_back(line); }

  const Schema* at(int opset) {
    // Every evaluation of an op comes here, and call_once is slow even when it has nothing to do.
    if (!is_parsed_.load(std::memory_order_acquire)) {
      std::call_once(parsed_, [this] { parse(); });
      is_parsed_.store(true, std::memory_order_release);
    }
    const auto latest = std::find_if(versions_.rbegin(), versions_.rend(),
                                     [&](const auto& version) { return version.first <= opset; });
    if (latest == versions_.rend()) return nullptr;
    const std::optional<Schema>& schema = latest->second;
    return schema ? &*schema : nullptr;
  }

  bool is_deprecated() const {
    return lines_.back().find(R"("deprecated":true)") != std::string_view::npos;
  }

 private:
  void parse() {
    for (const std::string_view line : lines_) {
      const Json entry = Json::parse(line);
      std::optional<Schema>& schema = versions_.emplace_back(entry["since"], std::nullopt).second;
      // An op that comes back was only deprecated in hindsight, and models of its day use it.
      if (entry["deprecated"] && is_deprecated()) continue;
      schema = {entry["op"], entry["since"], entry["min_inputs"],
                parse_parameters(entry["inputs"], entry["types"]),
                parse_parameters(entry["outputs"], entry["types"])};
      schema->only_adds_dtypes = entry.contains("only_adds_dtypes");
      for (const auto& item : entry["attributes"].items()) {
        schema->attributes[item.key()] = parse_attribute_schema(item.value());
      }
    }
  }

  std::vector<std::string_view> lines_;
  std::once_flag parsed_;
  std::atomic<bool> is_parsed_ = false;
  std::vector<std::pair<int, std::optional<Schema>>> versions_;  // oldest first
};

using Histories = std::unordered_map<std::string_view, History, OpNameHash>;

Histories& histories() {
  static auto by_op = [] {
    constexpr size_t kNameStart = std::string_view(R"({"op":")").size();
    Histories index;
    for (std::string_view rest = embedded_schemas().front().text; !rest.empty();) {
      const std::string_view line = rest.substr(0, rest.find('\n') + 1);
      index[line.substr(kNameStart, line.find('"', kNameStart) - kNameStart)].add(line);
      rest.remove_prefix(line.size());
    }
    return index;
  }();
  return by_op;
}

/// The signature that an op's own definition states.
const Schema* stated_schema(std::string_view op) {
  struct Stated {
    std::once_flag parsed;
    Schema schema;
  };
  static auto by_op = [] {
    std::unordered_map<std::string_view, Stated, OpNameHash> index;
    for (const auto& [name, definition] : all_definitions()) {
      if (!definition.signature.empty()) index.try_emplace(name);
    }
    return index;
  }();
  const auto found = by_op.find(op);
  if (found == by_op.end()) return nullptr;
  std::call_once(found->second.parsed, [&] {
    const Source source(std::string(op), find_definition(op)->signature);
    Scanner in(source, Scanner::Comments::hash);
    found->second.schema = parse_signature(std::string(op), in);
  });
  return &found->second.schema;
}

const Parameter* parameter_at(const std::vector<Parameter>& parameters, size_t index) {
  if (index < parameters.size()) return &parameters[index];
  const bool repeats = !parameters.empty() && parameters.back().arity == Parameter::Arity::variadic;
  return repeats ? &parameters.back() : nullptr;
}

}  // namespace

const Parameter* Schema::input(size_t index) const { return parameter_at(inputs, index); }
const Parameter* Schema::output(size_t index) const { return parameter_at(outputs, index); }

const Schema* find_schema(std::string_view op, int opset) {
  Histories& all = histories();
  const auto found = all.find(op);
  return found == all.end() ? stated_schema(op) : found->second.at(opset);
}

const Schema* find_schema(const NodeInfo& node) {
  if (node.op.find('.') != std::string::npos) return nullptr;
  if (!node.domain.empty()) return node.version == 0 ? find_schema(node.qualified_op()) : nullptr;
  return find_schema(node.op, node.version == 0 ? kOpset : node.version);
}

const Schema* find_schema(const Graph& graph, const NodeInfo& node) {
  const Function* own = node.domain.empty() ? nullptr : graph.find_function(node.domain, node.op);
  return own ? own->schema.get() : find_schema(node);
}

const std::vector<std::string>& standard_ops() {
  static const auto names = [] {
    std::vector<std::string> ops;
    for (const auto& [op, history] : histories()) {
      if (!history.is_deprecated()) ops.emplace_back(op);
    }
    std::ranges::sort(ops);
    return ops;
  }();
  return names;
}

}  // namespace tenon
