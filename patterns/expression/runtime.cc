#include "patterns/expression/runtime.h"

#include "patterns/expression/op_call.h"

namespace tenon {
namespace {

/// Whether the value is known.
bool set_keyword(Context& context, OpCall& call, const std::string& name, const Term& value) {
  if (name.empty()) {
    if (value.is<None>() || value.is<Unknown>()) return value.is<None>();
    if (!value.is<NodeAttributes>())
      mistake("** takes a node's attrs, not {}", context.describe(value));
    const NodeId node = value.as<NodeAttributes>()->node;
    if (node == NodeId::none) return true;
    if (!context.graph[node].bodies.empty())
      throw Declined{"a node with subgraphs cannot be rebuilt"};
    const Schema* own = find_schema(context.graph[node]);
    const Schema* known = find_schema(context.graph[node].qualified_op(), call.opset);
    for (const auto& [key, attribute] : context.graph[node].attributes) {
      // The node matched, so an attribute that is newer than the pack only says what went without
      // saying.
      if (own && known && own->attributes.contains(key) && !known->attributes.contains(key))
        continue;
      call.attributes.insert_or_assign(key, attribute);
    }
    return true;
  }
  if (name == "outputs") {
    const std::optional<int64_t> count = context.integer(value);
    if (!count) return false;
    if (*count < 1) throw InvalidOp("a node needs an output");
    context.spend(*count);
    call.outputs = *count;
    return true;
  }
  call.attributes.erase(name);
  if (value.is<None>()) return true;
  const Schema* schema = find_schema(call.op, call.opset);
  const auto formal = schema && schema->attributes.contains(name)
                          ? &schema->attributes.find(name)->second
                          : nullptr;
  using Kind = AttributeSchema::Kind;
  const bool is_scalar = formal && (formal->kind == Kind::integer || formal->kind == Kind::real);
  const bool keeps_tensor = formal && formal->kind == Kind::tensor && context.constant(value);
  std::optional<Attribute> attribute = to_attribute(keeps_tensor ? Term(context.constant(value))
                                                    : is_scalar  ? context.scalar(value)
                                                                 : context.plain(value),
                                                    formal);
  if (attribute) call.attributes.emplace(name, std::move(*attribute));
  return attribute.has_value();
}

}  // namespace

Term call_op(Frame& frame, const Term& op, const Items& arguments, const Keywords& keywords,
             int opset) {
  std::optional<List> inputs = arguments.evaluate(frame);
  if (!inputs || op.is<Unknown>()) return {};
  // The op of an optional node that was skipped passes its first input through.
  if (op.is<None>() && !inputs->empty()) return inputs->front();
  if (!op.is<std::string>()) mistake("{} cannot be called", frame.context.describe(op));
  OpCall call{.op = *op.as<std::string>(), .inputs = std::move(*inputs), .opset = opset};
  for (const auto& [name, code] : keywords) {
    if (!set_keyword(frame.context, call, name, code(frame))) return {};
  }
  return apply(frame.context, std::move(call));
}

bool run_loops(Frame& frame, std::span<const LoopClause> clauses, const Code& element,
               List& results) {
  Context& context = frame.context;
  context.spend(1);
  if (clauses.empty()) {
    results.push_back(element(frame));
    return true;
  }
  const LoopClause& clause = clauses.front();
  if (clause.names == 0) {
    const Truth keep = context.truth(clause.code(frame));
    return keep && (!*keep || run_loops(frame, clauses.subspan(1), element, results));
  }
  const std::optional<List> items = context.items(clause.code(frame));
  return items && std::ranges::all_of(*items, [&](const Term& item) {
           const std::optional<List> parts = clause.unpacks ? context.items(item) : List{item};
           if (!parts) return false;
           if (parts->size() != clause.names)
             mistake("{} does not unpack into {} names", context.describe(item), clause.names);
           frame.locals.insert(frame.locals.end(), parts->begin(), parts->end());
           const bool known = run_loops(frame, clauses.subspan(1), element, results);
           frame.locals.resize(frame.locals.size() - clause.names);
           return known;
         });
}

}  // namespace tenon
