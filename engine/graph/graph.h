#pragma once

#include <deque>
#include <functional>

#include "engine/graph/attribute.h"
#include "engine/graph/type.h"

namespace tenon {

struct Function;

/// Input `index` of `node`.
struct Use {
  NodeId node;
  uint32_t index;
};

/// The part of a value that can be edited without touching the graph's structure.
struct ValueInfo {
  /// May be empty or repeated: writers make names unique.
  std::string name;
  Type type;
  /// Set for initializers and for the results of Constant nodes.
  Tensor constant;
  /// Set for a graph input that has an initializer. It is no constant: callers may override it.
  Tensor fallback;
  /// What the file declares for a node's result. Inference trusts it only where it knows nothing.
  std::shared_ptr<const Type> declared;
  OriginPtr origin;
};

struct Value : ValueInfo {
  /// None for block inputs and initializers.
  NodeId producer = NodeId::none;
  /// An initializer is visible in every block; this is only where it was stored.
  BlockId block = BlockId::main;
  bool alive = true;
  std::vector<Use> uses;
};

/// The part of a node that can be edited without touching the graph's structure.
struct NodeInfo {
  std::string op;
  Attributes attributes;
  /// Empty for ONNX's own ops.
  std::string domain;
  /// 0 if the node has the meaning of `kOpset`; else the older opset whose meaning it has.
  int version = 0;
  /// Marks the node that a move is carrying along.
  bool tagged = false;
  std::string name;
  OriginPtr origin;
  /// An opset that was shown to express it. That stays true if its operands' types are respelt.
  int fits_opset = 0;

  /// "Conv", or "com.microsoft.Gelu".
  std::string qualified_op() const { return domain.empty() ? op : domain + "." + op; }
};

/// The inverse of `qualified_op`.
NodeInfo op_named(std::string_view qualified);

struct Node : NodeInfo {
  BlockId block = BlockId::main;
  bool alive = true;
  /// An omitted input is `ValueId::none`; trailing ones may also be left off.
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
  /// The subgraphs among the attributes.
  std::vector<BlockId> bodies;

  ValueId input(size_t i) const { return i < inputs.size() ? inputs[i] : ValueId::none; }
  /// Without the omitted ones at the end, which a file may list or not.
  std::span<const ValueId> given_inputs() const {
    std::span<const ValueId> given = inputs;
    while (!given.empty() && given.back() == ValueId::none) given = given.first(given.size() - 1);
    return given;
  }
  /// Not an op, but the node that uses a block's outputs.
  bool is_sink() const { return op.empty(); }

 private:
  friend class Graph;
  std::vector<uint32_t> use_positions_;  // in each input's use list, for removal in constant time
};

/// An output of a block. It keeps its name whichever value comes to feed it.
struct Port {
  std::string name;
  Type declared;
  /// Kept and named in the written graph, but not listed among its outputs.
  bool internal = false;
  OriginPtr origin;
};

/// The main graph, or the body of an If, Loop or Scan. Bodies use outer values directly.
struct Block {
  BlockId parent = BlockId::none;
  NodeId owner = NodeId::none;
  /// Its inputs are the block's outputs, in step with `ports`.
  NodeId sink = NodeId::none;
  std::vector<ValueId> inputs;
  std::vector<Port> ports;
  /// Every op ever added, dead ones included. `order()` gives the useful list.
  std::vector<NodeId> members;
  std::string name;
  OriginPtr origin;
};

/// A dataflow graph with use lists, whose edits can be undone. References stay valid as it grows.
class Graph {
 public:
  Graph();

  const Node& operator[](NodeId id) const { return nodes_[index_of(id)]; }
  const Value& operator[](ValueId id) const { return values_[index_of(id)]; }
  const Block& operator[](BlockId id) const { return blocks_[index_of(id)]; }

  /// One more than the highest id, for tables indexed by id.
  size_t node_slots() const { return nodes_.size(); }
  size_t value_slots() const { return values_.size(); }
  size_t block_slots() const { return blocks_.size(); }

  const std::vector<ValueId>& inputs(BlockId id = BlockId::main) const {
    return (*this)[id].inputs;
  }
  const std::vector<ValueId>& outputs(BlockId id = BlockId::main) const {
    return (*this)[(*this)[id].sink].inputs;
  }
  /// Whether `inner` is `outer` or lies within it.
  bool encloses(BlockId outer, BlockId inner) const;

  const std::vector<std::shared_ptr<const Function>>& functions() const;
  const Function* find_function(std::string_view domain, std::string_view name) const;

  /// A body, to be filled and then given to a node of `parent` as an attribute.
  BlockId add_block(BlockId parent);
  void describe_block(BlockId id, std::string name, OriginPtr origin = {});
  ValueId add_input(std::string name, Type type, BlockId block = BlockId::main);
  ValueId add_constant(Tensor tensor, std::string name = {}, BlockId block = BlockId::main);
  /// The outputs have no types yet: Builder adds a node and infers them.
  NodeId add_node(NodeInfo info, std::vector<ValueId> inputs, size_t output_count = 1,
                  BlockId block = BlockId::main);
  void add_output(ValueId value, Port port, BlockId block = BlockId::main);
  void add_function(std::shared_ptr<const Function> function);
  /// In place of its own, and at no cost for each.
  void share_functions_of(const Graph& other);

  /// For changing at once; the old state is in the undo log. Subgraph attributes must stay.
  ValueInfo& edit(ValueId id);
  NodeInfo& edit(NodeId id);
  Port& edit_port(size_t index, BlockId block = BlockId::main);
  /// Lengthens the input list if need be.
  void set_input(NodeId node, size_t index, ValueId value);
  void set_inputs(NodeId node, const std::vector<ValueId>& values);
  /// Redirects the uses of `from` by nodes with ids below `before`.
  void replace_uses(ValueId from, ValueId to, NodeId before = NodeId::none);
  /// Turns an input of the main block into a constant.
  void bind_input(ValueId input, Tensor tensor);
  /// With its bodies. Nothing may use its outputs.
  void remove_node(NodeId id);
  /// An initializer that nothing uses.
  void remove_constant(ValueId id);
  /// Of the main block.
  void remove_output(size_t index);
  void remove_functions(const std::function<bool(const Function&)>& is_unwanted);

  Dim fresh_symbol();
  /// Makes the fresh symbols of this graph differ from those that `other` has so far.
  void continue_symbols_of(const Graph& other) { symbols_ = other.symbols_; }

  /// Edits made while a transaction is open are undone when it ends, unless it was committed.
  /// Transactions nest: an outer one can still undo what an inner one committed.
  class Transaction {
   public:
    explicit Transaction(Graph& graph);
    Transaction(const Transaction&) = delete;
    Transaction& operator=(const Transaction&) = delete;
    ~Transaction();
    void commit() { committed_ = true; }

   private:
    Graph& graph_;
    size_t mark_;
    uint64_t symbols_;
    size_t outer_nodes_, outer_values_;
    bool committed_ = false;
  };

 private:
  struct FunctionTable;
  FunctionTable& own_functions();
  template <class Undo>
  void log(Undo undo);
  ValueId add_value(ValueInfo info, NodeId producer, BlockId block);
  void link(Use use, ValueId value);
  void unlink(Use use);
  void resize_inputs(NodeId node, size_t count);
  void kill(ValueId id);

  std::deque<Node> nodes_;
  std::deque<Value> values_;
  std::deque<Block> blocks_;
  /// Null if there are none. Graphs share it until one of them changes it.
  std::shared_ptr<FunctionTable> functions_;
  uint64_t symbols_ = 0;
  std::vector<std::function<void(Graph&)>> undo_log_;
  int open_transactions_ = 0;
  /// How many there were when the innermost transaction began. Undoing it drops the later ones
  /// whole, so edits to them need no log.
  size_t old_nodes_ = 0, old_values_ = 0;
};

/// "Conv 'stem'", or "the Conv that gives 'y'" for a node without a name.
std::string describe(const Graph& graph, NodeId id);

}  // namespace tenon
