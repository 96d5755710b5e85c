#include <algorithm>
#include <bit>

#include "engine/support/assume.h"
#include "patterns/prove/evaluation.h"

namespace tenon::prover {
namespace {

using FormalKind = AttributeSchema::Kind;

/// Lists may hold tensors of one element.
SymbolicTerm without_tensors(SymbolicContext& context, const SymbolicTerm& term) {
  const auto* list = term.as<Items>();
  if (!list) return context.scalar(term);
  Items items;
  for (const SymbolicTerm& item : *list)
    items.push_back(without_tensors(context, item).known_if(term.known));
  return items;
}

/// As `expected_dtype`. `arrays` has the tensors, and the literals before this one.
std::optional<DTypeVariable> dtype_of_literal(const Schema* schema,
                                              const std::vector<Array>& arrays, size_t index,
                                              bool has_fractions) {
  const Parameter* formal = schema ? schema->input(index) : nullptr;
  Array first;
  for (size_t i = 0; i < arrays.size(); ++i) {
    if (!arrays[i]) continue;
    if (formal && schema->input(i) && schema->input(i)->type_variable == formal->type_variable)
      return arrays[i]->dtype;
    if (!first) first = arrays[i];
  }
  const DTypeSet allowed = formal ? formal->allowed[0] : kAnyDType;
  if (std::has_single_bit(allowed)) return allowed;
  if (first && (formal || has_fractions) && first->dtype.is_in(kFloats & allowed))
    return first->dtype;
  if (!formal || has_fractions || formal->allows(DType::int64)) return std::nullopt;
  return formal->allows(DType::int32) ? DType::int32 : DType::float32;
}

/// Nothing if it is unknown.
std::optional<Setting> setting_of(SymbolicContext& context, const SymbolicTerm& given,
                                  FormalKind kind) {
  if (kind == FormalKind::tensor) {
    if (given.is<Operand>()) return Setting{kind, {}, {}, context.array(*given.as<Operand>())};
    return context.has_unknown(given)
               ? std::nullopt
               : std::optional(Setting{kind, {}, {}, context.literal(given, std::nullopt)});
  }
  if (kind > FormalKind::tensor) misuse("such an attribute cannot be written in a rule");
  const bool is_single = kind <= FormalKind::string;
  const SymbolicTerm value =
      kind <= FormalKind::real ? context.scalar(given) : context.plain(given);
  if (context.has_unknown(value)) return std::nullopt;
  if (!is_single && !value.is<Items>()) misuse("the attribute is a list");
  Setting setting{kind};
  const bool wants_text = kind == FormalKind::string || kind == FormalKind::strings;
  const bool wants_real = kind == FormalKind::real || kind == FormalKind::reals;
  for (const SymbolicTerm& item : is_single ? Items{value} : *value.as<Items>()) {
    const auto* text = item.as<Text>();
    if (text && kind == FormalKind::integer && (text->dtype || dtype_named(text->value()))) {
      setting.dtype = text->dtype ? *text->dtype : *dtype_named(text->value());
    } else if (text && wants_text) {
      setting.items.push_back(text->dtype ? word(text->value()) : text->code);
    } else if (item.is<Formula>() && !wants_text && !wants_real) {
      setting.items.push_back(one_if(*item.as<Formula>()));
    } else if (item.is<Number>() && !wants_text && (wants_real || !item.as<Number>()->is_real)) {
      setting.items.push_back(item.as<Number>()->poly());
    } else {
      misuse("an attribute has another type");
    }
  }
  return setting;
}

/// Whether all of them are known.
bool set_keywords(SymbolicContext& context, const Op& op, const SymbolicKeywords& keywords,
                  AttributeValues& attributes, std::optional<size_t>& outputs) {
  for (const auto& [name, value] : keywords) {
    if (value.is<Unknown>()) return false;
    if (name.empty()) {
      if (value.is<None>()) continue;
      if (!value.is<AttributesOf>()) misuse("** takes a node's attrs");
      if (const int node = value.as<AttributesOf>()->node; node != Form::kNone)
        attributes.copy_from(context.form.application(node).attributes());
    } else if (name == "outputs") {
      const std::optional<int64_t> count = context.integer_value(value);
      if (!count) return false;
      if (*count < 1) throw Unproved{"a node has an output", true};
      outputs = *count;
    } else if (attributes.unset(name); !value.is<None>()) {
      const Schema* schema = op.schema();
      if (!schema || !schema->attributes.contains(name))
        throw Unproved{op.name + " takes the attribute " + name, true};
      const std::optional<Setting> setting =
          setting_of(context, value, schema->attributes.at(name).kind);
      if (!setting) return false;
      attributes.set(name, *setting);
    }
  }
  return true;
}

}  // namespace

Array to_array(SymbolicContext& context, const SymbolicTerm& term,
               const DTypeVariable& literal_dtype) {
  if (const auto* operand = term.as<Operand>()) return context.array(*operand);
  const SymbolicTerm literal = without_tensors(context, term);
  if (term.is<None>() || context.has_unknown(literal)) throw Pruned();
  return context.literal(literal, literal_dtype);
}

SymbolicTerm apply_op(SymbolicContext& context, const Op& op, Items inputs,
                      const SymbolicKeywords& keywords) {
  context.form.evaluate();
  const auto attributes = std::make_shared<AttributeValues>();
  std::optional<size_t> count;
  if (!set_keywords(context, op, keywords, *attributes, count)) return {};
  const Schema* schema = op.schema();
  std::vector<Array> arrays(inputs.size());
  Formula known;
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Parameter* formal = schema ? schema->input(i) : nullptr;
    if (inputs[i].is<None>() && formal && formal->arity != Parameter::Arity::optional)
      return inputs[i];
    if (const auto* operand = inputs[i].as<Operand>()) arrays[i] = context.array(*operand);
    known = known && inputs[i].known;
  }
  for (const auto& keyword : keywords) known = known && keyword.second.known;
  std::vector<Application::Input> operands(inputs.size());
  bool are_constants = true;
  for (size_t i = 0; i < inputs.size(); ++i) {
    if (inputs[i].is<None>()) continue;
    if (!arrays[i]) {
      const SymbolicTerm literal = without_tensors(context, inputs[i]);
      if (context.has_unknown(literal)) return {};
      arrays[i] =
          context.literal(literal, dtype_of_literal(schema, arrays, i, context.has_real(literal)));
      known = known && literal.known && (arrays[i]->is_constant ? true : path().fresh_flag());
    }
    const auto* operand = inputs[i].as<Operand>();
    if (operand && !arrays[i]->is_constant &&
        path().simplified(context.is_constant(*operand)).is(true)) {
      ArrayBody constant = *arrays[i];
      constant.is_constant = true;
      arrays[i] = make_array(std::move(constant));
    }
    are_constants &= arrays[i]->is_constant;
    operands[i] = [array = arrays[i]] { return array; };
  }
  Application application(op, std::move(operands), attributes, {count.value_or(1)});
  {
    const Assume role(path().is_proving, !(context.is_in_guard && are_constants));
    application.run();
  }
  Items results;
  for (size_t i = 0; i < count.value_or(1); ++i)
    results.push_back(context.built(application.output(i)));
  if (!known.is(true)) known = known || path().fresh_flag();
  return (count ? SymbolicTerm(std::move(results)) : results[0]).known_if(known);
}

}  // namespace tenon::prover
