#include <algorithm>
#include <deque>
#include <typeinfo>
#include <unordered_map>

#include "engine/formats/relay/invocation.h"
#include "engine/formats/relay/metadata.h"
#include "engine/formats/relay/relay.h"
#include "engine/formats/relay/seeded_weights.h"
#include "engine/formats/relay/tokens.h"
#include "engine/graph/footprint.h"
#include "engine/ops/infer.h"
#include "engine/support/error.h"
#include "engine/support/limits.h"
#include "engine/support/overloaded.h"
#include "engine/support/words.h"

namespace tenon::relay {
namespace {

struct Frame;
struct TupleTerm;

struct Closure {
  const Procedure* procedure;
  const Frame* scope;
};

/// What an expression stands for. Tuples and functions exist only while reading.
using Term = std::variant<ValueId, const TupleTerm*, Closure>;

struct TupleTerm {
  std::vector<Term> fields;
};

/// The slots of one call.
struct Frame {
  const Frame* outer;
  std::unordered_map<Slot, Term> terms;

  const Term& operator[](Slot slot) const {
    const auto found = terms.find(slot);
    return found != terms.end() ? found->second : (*outer)[slot];
  }
};

const Importer& importer_of(const std::string& op) {
  static const Importers table = [] {
    Importers all;
    add_math_importers(all);
    add_network_importers(all);
    add_pool_importers(all);
    add_product_importers(all);
    add_quantized_importers(all);
    add_resize_importers(all);
    add_shape_importers(all);
    return all;
  }();
  if (const auto found = table.find(op); found != table.end()) return found->second;
  std::vector<std::string> known;
  for (const auto& entry : table) known.push_back(entry.first);
  fail<InvalidOp>("this op is not supported{}", suggestion(op, known));
}

/// Runs a module on symbols, which inlines its calls and leaves a graph.
class Reader {
 public:
  explicit Reader(const Source& source) : source_(source), module_(parse_module(source)) {
    if (module_.metadata) constants_ = parse_metadata(source, *module_.metadata);
  }

  Model read(const ReadOptions& options) && {
    Closure main{&entry(), nullptr};
    Term result = call_with_inputs(main);
    if (const Closure* function = std::get_if<Closure>(&result)) {
      main = *function;
      result = call_with_inputs(main);
    }
    citing(main.procedure->offset, "the result", [&] { add_outputs(result, "output", 0); });
    for (const auto& [input, offset] : declared_at_) {
      if (graph_[input].type.shape) continue;
      source_.fail_at(offset, fmt::format("the type of '{}' is not given, and no use implies it",
                                          graph_[input].name));
    }
    if (options.stand_ins) require_room_for_stand_ins();
    for (const auto& [index, value] : metas_) {
      if (constants_.contains(index)) continue;
      if (options.stand_ins) {
        citing(declared_at_[value], "",
               [&, absent = value] { graph_.bind_input(absent, seeded_weight(graph_, absent)); });
      } else {
        model_.absent_constants.push_back(meta_name(index));
      }
    }
    if (options.stand_ins)
      citing(main.procedure->offset, "with stand-ins", [&] { infer_types(graph_); });
    graph_.describe_block(BlockId::main, "main");
    choose_opset();
    return std::move(model_);
  }

 private:
  void require_room_for_stand_ins() {
    double bytes = 0;
    for (const auto& [index, value] : metas_) {
      if (constants_.contains(index) ||
          (bytes += known_bytes(graph_[value].type)) <= limits::kStandInBytes)
        continue;
      source_.fail_at(declared_at_[value],
                      fmt::format("with this tensor, stand-ins would take more than {} GiB",
                                  limits::kStandInBytes >> 30));
    }
  }

  const Procedure& entry() const {
    if (module_.script) return *module_.script;
    if (module_.globals.size() == 1) return module_.globals.begin()->second;
    if (!module_.globals.contains("main")) fail("{}: there is no @main", source_.name());
    return module_.globals.at("main");
  }

  /// Gives an error its place. A plain Error, as from a called function, has one already.
  template <class Work>
  std::invoke_result_t<Work> citing(size_t offset, std::string_view subject, Work work) {
    try {
      return work();
    } catch (const Error& error) {
      if (typeid(error) == typeid(Error)) throw;
      source_.fail_at(offset,
                      fmt::format("{}{}{}", subject, subject.empty() ? "" : ": ", error.what()));
    }
  }

  void spend(int depth, size_t work = 1) {
    if (depth > limits::kNesting) {
      fail<InvalidOp>("recursive, or nested more than {} deep", limits::kNesting);
    }
    if ((expressions_ += static_cast<int64_t>(work)) > limits::kRelayExpressions) {
      fail<InvalidOp>("the text expands to more than {} expressions", limits::kRelayExpressions);
    }
  }

  const TupleTerm* tuple(std::vector<Term> fields) {
    return &tuples_.emplace_back(TupleTerm{std::move(fields)});
  }

  Term add_inputs(const std::string& name, const Annotation& annotation, size_t offset) {
    if (annotation.fields) {
      std::vector<Term> fields;
      for (const Annotation& field : *annotation.fields) {
        fields.push_back(add_inputs(fmt::format("{}_{}", name, fields.size()), field, offset));
      }
      return tuple(std::move(fields));
    }
    if (!input_names_.insert(name).second) {
      source_.fail_at(offset, fmt::format("there are two inputs named '{}'", name));
    }
    const ValueId input = graph_.add_input(name, {});
    if (annotation.tensor) give_type(input, *annotation.tensor);
    declared_at_[input] = offset;
    return input;
  }

  void give_type(ValueId input, Type type) {
    for (Dim& extent : *type.shape) {
      if (!extent.is_known()) extent = graph_.fresh_symbol();
    }
    graph_.edit(input).type = std::move(type);
  }

  void add_outputs(const Term& term, const std::string& name, int depth) {
    spend(depth);
    if (const ValueId* value = std::get_if<ValueId>(&term)) {
      return graph_.add_output(*value, {.name = name, .declared = graph_[*value].type});
    }
    const std::vector<Term>& fields = fields_of(term);
    for (size_t i = 0; i < fields.size(); ++i) {
      add_outputs(fields[i], fmt::format("{}_{}", name, i), depth + 1);
    }
  }

  static const std::vector<Term>& fields_of(const Term& term) {
    const auto* tuple = std::get_if<const TupleTerm*>(&term);
    if (tuple == nullptr) fail<InvalidOp>("expected a tuple");
    return (*tuple)->fields;
  }

  static ValueId tensor_of(const Term& term) {
    if (!std::holds_alternative<ValueId>(term)) fail<InvalidOp>("expected a tensor");
    return std::get<ValueId>(term);
  }

  void check_type(const Term& term, const Annotation& annotation) {
    spend(0);
    if (annotation.fields) {
      const std::vector<Term>& fields = fields_of(term);
      if (fields.size() != annotation.fields->size()) {
        fail<InvalidOp>("the tuple has {} fields, not {}", fields.size(),
                        annotation.fields->size());
      }
      for (size_t i = 0; i < fields.size(); ++i) check_type(fields[i], (*annotation.fields)[i]);
    } else if (annotation.tensor) {
      const ValueId value = tensor_of(term);
      if (!graph_[value].type.shape) give_type(value, *annotation.tensor);
      if (contradict(graph_[value].type, *annotation.tensor)) {
        fail<InvalidOp>("the value is {}, but is declared as {}", to_string(graph_[value].type),
                        to_string(*annotation.tensor));
      }
    }
  }

  Term call_with_inputs(Closure function) {
    std::vector<Term> inputs;
    for (const Parameter& parameter : function.procedure->parameters) {
      inputs.push_back(add_inputs(parameter.name, parameter.type, parameter.offset));
    }
    return citing(function.procedure->offset, "", [&] { return call(function, inputs, 0); });
  }

  Term call(Closure function, std::span<const Term> arguments, int depth) {
    const Procedure& procedure = *function.procedure;
    if (procedure.error) std::rethrow_exception(procedure.error);
    if (arguments.size() != procedure.parameters.size()) {
      fail<InvalidOp>("the function takes {} arguments, not {}", procedure.parameters.size(),
                      arguments.size());
    }
    Frame& frame = frames_.emplace_back(Frame{function.scope});
    for (size_t i = 0; i < arguments.size(); ++i) {
      check_type(arguments[i], procedure.parameters[i].type);
      frame.terms[procedure.parameters[i].slot] = arguments[i];
    }
    for (const Statement& statement : procedure.statements) {
      frame.terms[statement.result] = citing(statement.offset, subject_of(statement),
                                             [&] { return evaluate(statement, frame, depth); });
    }
    return frame[procedure.result];
  }

  static std::string subject_of(const Statement& statement) {
    const auto* op = std::get_if<Statement::Operator>(&statement.action);
    if (op == nullptr) return "";
    return statement.name.empty() ? op->name : fmt::format("%{} = {}", statement.name, op->name);
  }

  Term evaluate(const Statement& statement, const Frame& frame, int depth) {
    spend(depth, std::max<size_t>(statement.operands.size(), 1));
    std::vector<Term> operands;
    for (const Slot slot : statement.operands) operands.push_back(frame[slot]);
    const Overloaded meaning{
        [&](const Statement::Scalar& scalar) -> Term { return graph_.add_constant(scalar.value); },
        [&](const Statement::Meta& meta) -> Term { return meta_value(meta, statement.offset); },
        [&](const Statement::Global& global) -> Term {
          const auto found = module_.globals.find(global.name);
          if (found == module_.globals.end()) fail<InvalidOp>("@{} is not defined", global.name);
          return Closure{&found->second, nullptr};
        },
        [&](const Statement::Lambda& lambda) -> Term {
          return Closure{lambda.procedure.get(), &frame};
        },
        [&](const Statement::Tuple&) -> Term { return tuple(operands); },
        [&](const Statement::Field& field) -> Term {
          const std::vector<Term>& fields = fields_of(operands[0]);
          if (field.index >= fields.size())
            fail<InvalidOp>("the tuple has no field {}", field.index);
          return fields[field.index];
        },
        [&](const Statement::Operator& op) -> Term { return import_op(op, operands); },
        [&](const Statement::Apply&) -> Term {
          const Closure* function = std::get_if<Closure>(&operands.front());
          if (function == nullptr) fail<InvalidOp>("what is called is not a function");
          return call(*function, std::span(operands).subspan(1), depth + 1);
        },
        [&](const Statement::Annotated& annotated) -> Term {
          check_type(operands[0], annotated.type);
          return operands[0];
        }};
    const Term term = std::visit(meaning, statement.action);
    if (const ValueId* value = std::get_if<ValueId>(&term); value && graph_[*value].name.empty()) {
      graph_.edit(*value).name = statement.name;
    }
    return term;
  }

  ValueId meta_value(const Statement::Meta& meta, size_t offset) {
    const auto [entry, is_new] = metas_.try_emplace(meta.index);
    if (is_new) {
      const std::string name = meta_name(meta.index);
      const auto data = constants_.find(meta.index);
      entry->second = data != constants_.end() ? graph_.add_constant(data->second, name)
                                               : tensor_of(add_inputs(name, {}, offset));
    }
    check_type(entry->second, {.tensor = meta.type});
    return entry->second;
  }

  Term import_op(const Statement::Operator& op, const std::vector<Term>& operands) {
    const Importer& importer = importer_of(op.name);
    const size_t values_before = graph_.value_slots();
    std::vector<Flat> flats;
    for (const Term& operand : operands) {
      if (!std::holds_alternative<const TupleTerm*>(operand)) {
        flats.emplace_back(tensor_of(operand));
        continue;
      }
      Values values;
      for (const Term& field : fields_of(operand)) values.push_back(tensor_of(field));
      flats.emplace_back(std::move(values));
    }
    Invocation invocation(graph_, std::move(flats), op.keywords, module_.is_before_tvm_0_7);
    const Flat result = importer(invocation);
    invocation.check_all_used();
    spend(0, graph_.value_slots() - values_before);
    if (const ValueId* value = std::get_if<ValueId>(&result)) return *value;
    return tuple({std::get<Values>(result).begin(), std::get<Values>(result).end()});
  }

  /// Opset 18 has all that the importers make but AveragePool's dilations.
  void choose_opset() {
    const bool is_dilated = std::ranges::any_of(graph_[BlockId::main].members, [&](NodeId id) {
      return graph_[id].op == "AveragePool" && graph_[id].attributes.contains("dilations");
    });
    model_.opsets[""] = is_dilated ? 19 : 18;
    model_.ir_version = is_dilated ? 9 : 8;
  }

  const Source& source_;
  const Module module_;
  Constants constants_;
  Model model_;
  Graph& graph_ = model_.graph;
  std::deque<Frame> frames_;
  std::deque<TupleTerm> tuples_;
  std::map<int64_t, ValueId> metas_;
  std::map<ValueId, size_t> declared_at_;
  std::set<std::string> input_names_;
  int64_t expressions_ = 0;
};

}  // namespace
}  // namespace tenon::relay

namespace tenon {

Model read_relay(const Source& source, const ReadOptions& options) {
  return relay::Reader(source).read(options);
}

}  // namespace tenon
