#pragma once

#include "engine/formats/onnx/name_table.h"
#include "engine/formats/onnx/ports.h"

namespace tenon::onnx_format {

/// Gives values the names that they are written with: their own, where no other value of their
/// block or of one around it has that name. The inputs and outputs of a foreign body keep theirs
/// even then.
class ValueNames {
 public:
  explicit ValueNames(const Graph& graph) : graph_(graph), names_(graph.value_slots()) {}

  /// The names of one block, which its bodies must avoid for as long as this lives.
  class Scope {
   public:
    /// `initializers` are those to be written in the block.
    Scope(ValueNames& names, BlockId block, const std::vector<NodeId>& nodes,
          const std::vector<ValueId>& initializers);
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope();

    std::vector<PortFeed> feeds;
    std::vector<std::string_view> ports;

   private:
    std::string_view claim(std::string_view wanted, ValueId id, bool may_hide);
    void name(ValueId id, bool may_hide = false);

    ValueNames& names_;
    NodeId owner_;
    std::vector<std::pair<std::string_view, ValueId>> replaced_;
  };

  /// A value that has no name gets one when it is first asked for.
  std::string_view of(ValueId id);
  /// The value of that name in the open scopes, or none.
  ValueId find(std::string_view name) const { return visible_.find(name); }
  /// A name that nothing in the graph has, nodes included.
  std::string_view fresh(std::string_view stem);

 private:
  const Graph& graph_;
  std::vector<std::string_view> names_;
  NameTable<ValueId> visible_;
  /// An invented name ends in a number that no other name ends in.
  std::optional<std::vector<uint64_t>> taken_numbers_;
  uint64_t next_number_ = 0;
  std::deque<std::string> invented_;
};

}  // namespace tenon::onnx_format
