#include "patterns/expression/scope.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/words.h"
#include "patterns/expression/op_call.h"

namespace tenon {
namespace {

bool is_capitalised(std::string_view word) {
  return !word.empty() && word.front() >= 'A' && word.front() <= 'Z';
}

/// "a.b.C", if that is all that the expression is.
std::optional<std::string> dotted_name(const Expr& expr) {
  if (expr.kind == Expr::Kind::name) return expr.text;
  const auto head =
      expr.kind == Expr::Kind::attribute ? dotted_name(expr.children.front()) : std::nullopt;
  return head ? std::optional(*head + "." + expr.text) : std::nullopt;
}

std::string needs_opset(std::string_view what, int stated, int needed) {
  return fmt::format("{} is not in opset {}, which this pack uses; give the pack 'opset: {}'", what,
                     stated, needed);
}

void refuse_newer_op(const std::string& op, int opset, const Location& at) {
  if (const Schema* newest = find_schema(op); newest && !find_schema(op, opset))
    at.fail(needs_opset(op, opset, newest->since));
}

}  // namespace

const Function* Scope::find_op(std::string_view name) const {
  const NodeInfo info = op_named(name);
  const Scope* scope = holder(&Scope::ops, info.op);
  const Function* op = scope ? scope->ops.find(info.op)->second.get() : nullptr;
  if (!op || !info.domain.empty()) return op && info.domain == op->domain ? op : nullptr;
  const Schema* schema = find_schema(info.op, opset);
  return schema && schema->is_standard() ? nullptr : op;
}

const Schema* Scope::find_signature(std::string_view qualified_op) const {
  const Function* declared = find_op(qualified_op);
  return declared ? declared->schema.get() : find_schema(qualified_op, opset);
}

std::optional<std::string> Scope::op_named_by(const Expr& expr) const {
  const bool is_explicit =
      expr.kind == Expr::Kind::call && expr.children.front().is(Expr::Kind::name, "is_op");
  if (is_explicit && (expr.children.size() != 2 || expr.children[1].kind != Expr::Kind::string)) {
    expr.at.fail("is_op takes the name of an op, in quotes");
  }
  std::optional<std::string> name = is_explicit ? expr.children[1].text : dotted_name(expr);
  if (!name) return std::nullopt;
  if (const Function* declared = find_op(*name)) return declared->domain + "." + declared->name;
  const NodeInfo info = op_named(*name);
  if (info.domain.empty() ? find_schema(info.op, opset) != nullptr
                          : is_explicit || is_capitalised(info.op))
    return name;
  if (is_explicit) refuse_newer_op(*name, opset, expr.children[1].at);
  if (is_explicit)
    expr.children[1].at.fail(
        fmt::format("unknown op '{}'{}", *name, suggestion(*name, standard_ops())));
  return std::nullopt;
}

void Scope::require_attribute(const std::vector<std::string>& qualified_ops,
                              const std::string& name, const Location& at) const {
  std::vector<std::string> known;
  for (const std::string& op : qualified_ops) {
    if (const Schema* schema = find_signature(op)) {
      for (const auto& attribute : schema->attributes) known.push_back(attribute.first);
      const auto is_named = [&](const Parameter& input) { return input.name == name; };
      if (qualified_ops.size() == 1 && std::ranges::any_of(schema->inputs, is_named)) {
        at.fail(fmt::format(
            "'{}' is an input of {}, not an attribute: this pack uses the ops of opset {}", name,
            op, opset));
      }
    } else if (const Function* declared = find_op(op)) {
      known.insert(known.end(), declared->parameters.begin(), declared->parameters.end());
    } else {
      return;
    }
  }
  if (qualified_ops.empty() || std::ranges::find(known, name) != known.end()) return;
  for (const std::string& op : qualified_ops) {
    const Schema* newest = find_schema(op);
    if (newest && newest->attributes.contains(name))
      at.fail(needs_opset(fmt::format("'{}' of {}", name, op), opset, newest->since));
  }
  std::string hint = suggestion(name, known);
  if (hint.empty() && !known.empty() && qualified_ops.size() == 1)
    hint = fmt::format("; it has {}", fmt::join(known, ", "));
  at.fail(fmt::format("{} has no attribute '{}'{}", qualified_ops.front(), name, hint));
}

void Scope::refuse_callee(const Expr& name, std::vector<std::string> functions) const {
  refuse_newer_op(name.text, opset, name.at);
  functions.insert(functions.begin(), standard_ops().begin(), standard_ops().end());
  list_names(&Scope::ops, functions);
  name.at.fail(fmt::format("unknown {} '{}'{}", is_capitalised(name.text) ? "op" : "function",
                           name.text, suggestion(name.text, functions)));
}

void Scope::require_arity(const std::string& qualified_op, size_t count, bool open_ended,
                          const Location& at) const {
  std::vector<std::string> names;
  size_t least = 0;
  bool unbounded = false;
  if (const Schema* schema = find_signature(qualified_op)) {
    least = schema->min_inputs;
    unbounded = schema->input(schema->inputs.size()) != nullptr;
    for (const Parameter& input : schema->inputs) {
      names.push_back(input.arity == Parameter::Arity::variadic   ? "*" + input.name
                      : input.arity == Parameter::Arity::optional ? input.name + "?"
                                                                  : input.name);
    }
  } else if (const Function* declared = find_op(qualified_op)) {
    for (const ValueId input : declared->body.inputs()) names.push_back(declared->body[input].name);
    least = names.size();
  } else {
    return;
  }
  if ((count >= least || open_ended) && (count <= names.size() || unbounded)) return;
  at.fail(fmt::format("too {} inputs ({}); write {}({})", count < least ? "few" : "many", count,
                      qualified_op, fmt::join(names, ", ")));
}

}  // namespace tenon
