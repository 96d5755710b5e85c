#include "engine/ops/onnxruntime_kernels.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <unordered_map>

#include "engine/ops/function.h"
#include "engine/ops/opset.h"
#include "engine/support/embedded.h"

namespace tenon {

std::span<const EmbeddedFile> embedded_kernels();

namespace {

/// Takes what comes before the next `separator` off the front of `text`.
std::string_view take_field(std::string_view& text, char separator) {
  const std::string_view field = text.substr(0, text.find(separator));
  text.remove_prefix(std::min(field.size() + 1, text.size()));
  return field;
}

int take_number(std::string_view& text) {
  const std::string_view field = take_field(text, ' ');
  int number = 0;
  std::from_chars(field.data(), field.data() + field.size(), number);
  return number;
}

struct KernelRow {
  int first_opset, last_opset;
  /// As in "i0=float32,float64 o1=int64".
  std::string_view constraints;
};

struct KernelTable {
  KernelTable() {
    std::string_view text = embedded_kernels().front().text, line = take_field(text, '\n');
    release.version = take_field(line, ' ');
    release.newest_opset = take_number(line);
    while (!text.empty()) {
      line = take_field(text, '\n');
      const std::string_view op = take_field(line, ' ');
      const size_t dot = op.rfind('.');
      domains.insert(op.substr(0, dot == std::string_view::npos ? 0 : dot));
      rows[op].push_back({take_number(line), take_number(line), line});
    }
  }

  OnnxruntimeRelease release;
  std::set<std::string_view> domains;
  std::unordered_map<std::string_view, std::vector<KernelRow>> rows;
};

const KernelTable& kernel_table() {
  static const KernelTable table;
  return table;
}

/// A node's op and types as they are written, in the table's words. An unknown type is empty.
struct WrittenNode {
  WrittenNode(const Graph& graph, NodeId id, int opset) : op(graph[id].qualified_op()) {
    const auto name_of_value = [&](ValueId value) {
      return value == ValueId::none ? "" : type_name(graph[value].type);
    };
    for (const ValueId output : graph[id].outputs) outputs.push_back(name_of_value(output));
    if (!graph[id].domain.empty() || inexpressible(graph, id, opset)) {
      for (const ValueId input : graph[id].inputs) inputs.push_back(name_of_value(input));
      return;
    }
    const Form form = downgrade(graph, id, opset);
    op = form.op;
    for (const Form::Input& input : form.inputs)
      inputs.push_back(input.literal ? type_name({input.literal.dtype()})
                                     : name_of_value(input.value));
  }

  static std::string type_name(const Type& type) {
    constexpr std::array kKinds = {"", "seq:", "optional:", "optional:seq:"};
    if (type.dtype == DType::undefined || type.kind == Type::Kind::other) return "";
    return kKinds.at(index_of(type.kind)) + std::string(name_of(type.dtype));
  }

  bool fits(const KernelRow& row) const {
    for (std::string_view rest = row.constraints; !rest.empty();) {
      std::string_view allowed = take_field(rest, ' '), place = take_field(allowed, '=');
      const std::vector<std::string>& types = place.starts_with('i') ? inputs : outputs;
      place.remove_prefix(1);
      const auto index = static_cast<size_t>(take_number(place));
      bool is_allowed = index >= types.size() || types[index].empty();
      while (!is_allowed && !allowed.empty()) is_allowed = take_field(allowed, ',') == types[index];
      if (!is_allowed) return false;
    }
    return true;
  }

  /// onnxruntime runs a node that reads float16 between casts to and from float32, if it must.
  WrittenNode between_casts() const {
    const std::string narrow = "float16", wide = "float32";
    WrittenNode cast = *this;
    std::ranges::replace(cast.inputs, narrow, wide);
    if (cast.inputs != inputs) std::ranges::replace(cast.outputs, narrow, wide);
    return cast;
  }

  std::string op;
  std::vector<std::string> inputs, outputs;
};

}  // namespace

const OnnxruntimeRelease& onnxruntime_release() { return kernel_table().release; }

std::optional<std::string> missing_kernel(const Graph& graph, NodeId id, int opset) {
  const KernelTable& table = kernel_table();
  const Node& node = graph[id];
  if (!table.domains.contains(node.domain) || callee(graph, node)) return std::nullopt;
  const WrittenNode written(graph, id, opset);
  const int judged = std::min(opset, table.release.newest_opset);
  bool has_op = false;
  if (const auto rows = table.rows.find(written.op); rows != table.rows.end()) {
    for (const KernelRow& row : rows->second) {
      // Other domains count their versions for themselves, and no rewrite changes those.
      if (node.domain.empty() && (judged < row.first_opset || judged > row.last_opset)) continue;
      if (written.fits(row) || written.between_casts().fits(row)) return std::nullopt;
      has_op = true;
    }
  }
  std::vector<std::string> types;
  for (const std::string& type : written.inputs) {
    if (has_op && !type.empty() && std::ranges::count(types, type) == 0) types.push_back(type);
  }
  return fmt::format("onnxruntime {} cannot load {}{}{} at opset {}", table.release.version,
                     written.op, types.empty() ? "" : " of ", fmt::join(types, " and "), opset);
}

}  // namespace tenon
