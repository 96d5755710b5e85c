#include "engine/ops/meanings/attribute_values.h"

#include <algorithm>
#include <utility>

#include "engine/support/overloaded.h"

namespace tenon::symbolic {
namespace {

using SettingKind = AttributeSchema::Kind;

/// Of two defaults. A tensor has none that two ops share.
bool are_surely_equal(const Setting& a, const Setting& b) {
  if (a.dtype || b.dtype) return a.dtype && b.dtype && a.dtype->is_surely(*b.dtype);
  return !a.tensor && !b.tensor && a.kind == b.kind && path().holds(all_equal(a.items, b.items));
}

void assume_equal(const Setting& value, const Setting& other) {
  if (value.tensor || other.tensor) throw Unmodelled{"a condition on a tensor attribute"};
  if (value.dtype && other.dtype) return value.dtype->unify(*other.dtype);
  path().assume(all_equal(value.numbers(), other.numbers()));
}

}  // namespace

Poly word(std::string_view text) { return flag(std::string(text), {}).node()->id; }

std::optional<std::string> text_of_word(int64_t number) {
  const Ref node = TermStore::with_id(number);
  const bool is_word = node && node->kind == TermNode::Kind::flag && node->numbers.empty();
  return is_word ? std::optional(node->name) : std::nullopt;
}

Setting Setting::of(const Attribute& attribute) {
  Setting setting{static_cast<SettingKind>(attribute.index())};
  const auto add = Overloaded{
      [&](const int64_t& number) { setting.items.emplace_back(number); },
      [&](const float& number) { setting.items.emplace_back(Rational::near(number, true)); },
      [&](const std::string& text) { setting.items.push_back(word(text)); }};
  std::visit(
      Overloaded{add,
                 [&]<class T>(const std::vector<T>& list) { std::ranges::for_each(list, add); },
                 [&](const Tensor& tensor) {
                   setting.tensor = array_of(tensor.dtype(), tensor.shape(), elements_of(tensor));
                 },
                 [](const auto&) { throw Unmodelled{"an attribute that is a graph or a type"}; }},
      attribute);
  return setting;
}

Polys Setting::numbers() const { return dtype ? Polys{static_cast<int>(dtype->value())} : items; }

Setting unknown_setting(const std::string& name, SettingKind kind) {
  if (kind > SettingKind::string) throw Unmodelled{"the attribute " + name};
  return {kind, {path().fresh(name, kind == SettingKind::real ? kReal : kInteger)}};
}

AttributeValues::AttributeValues(const Schema& schema, Attributes wanted)
    : schema_(&schema), wanted_(std::move(wanted)) {
  for (const auto& [name, formal] : schema.attributes) {
    if (formal.required) slots_[name].is_given = true;
    slots_.try_emplace(name);
  }
}

void AttributeValues::set(const std::string& name, Setting value) {
  slots_[name] = {.value = std::move(value), .is_given = true};
}

void AttributeValues::unset(const std::string& name) { slots_.erase(name); }

void AttributeValues::copy_from(const std::shared_ptr<AttributeValues>& source) {
  for (const std::string& name : source->names()) {
    // What it replaces would come back if the source turned out not to have it.
    if (!slots_.contains(name) || source->is_given(name)) slots_[name] = {.source = source};
  }
}

bool AttributeValues::is_given(const std::string& name) {
  const auto found = slots_.find(name);
  if (found == slots_.end()) return false;
  Slot& slot = found->second;
  if (slot.source) return *(slot.is_given = slot.source->is_given(name));
  if (slot.is_given) return *slot.is_given;
  const bool is_given = *(slot.is_given = path().choose(2) == 0);
  if (!is_given && slot.value && slot.fallback) assume_equal(*slot.value, *slot.fallback);
  return is_given;
}

Setting AttributeValues::given_value(const std::string& name) {
  Slot& slot = slots_.at(name);
  if (slot.source) return slot.source->given_value(name);
  if (!slot.value) slot.value = unknown_setting(name, schema_->attributes.at(name).kind);
  return *slot.value;
}

Setting AttributeValues::read(const std::string& name, const std::optional<Setting>& fallback,
                              kernels::FunctionRef<Setting()> make, bool is_effective) {
  if (!slots_.contains(name)) slots_[name].is_given = false;
  Slot& slot = slots_[name];
  if (std::exchange(slot.is_read, true)) return *slot.value;
  slot.fallback = fallback;
  const Slot* source = slot.source ? &slot.source->slots_.at(name) : nullptr;
  if (source && source->is_read && fallback && source->fallback &&
      are_surely_equal(*fallback, *source->fallback)) {
    slot.value = source->value;
  } else if (schema_ && slot.is_given != false) {
    if (!fallback) slot.is_given = true;
    if (!slot.value) slot.value = make();
  } else {
    const bool is_there = is_given(name);
    path().require(is_there || fallback, "it has the attribute " + name);
    slot.value = is_there ? given_value(name) : *fallback;
  }
  if (is_effective) set_effective(name, *slot.value);
  return *slot.value;
}

void AttributeValues::set_effective(const std::string& name, Setting value) {
  assume_wanted(name, value);
  if (slots_.contains(name)) slots_[name].effective = std::move(value);
}

std::optional<Setting> AttributeValues::effective(const std::string& name) {
  if (!schema_->attributes.contains(name)) return std::nullopt;
  if (slots_.at(name).effective) return slots_.at(name).effective;
  const AttributeSchema& formal = schema_->attributes.at(name);
  if (!formal.fallback && !is_given(name)) return std::nullopt;
  return read(name, formal.fallback ? std::optional(Setting::of(*formal.fallback)) : std::nullopt,
              [&] { return unknown_setting(name, formal.kind); });
}

void AttributeValues::assume_wanted(const std::string& name, const Setting& effective) {
  const auto wanted = wanted_.find(name);
  if (wanted == wanted_.end()) return;
  const auto* number = std::get_if<int64_t>(&wanted->second);
  if (effective.dtype && number) {
    effective.dtype->restrict_to(*number > 0 && *number < kDTypeCount ? 1U << *number : 0);
  } else {
    assume_equal(effective, Setting::of(wanted->second));
  }
}

void AttributeValues::assume_wanted() {
  for (const auto& entry : wanted_) {
    if (!effective(entry.first)) throw Pruned();
  }
}

std::vector<std::string> AttributeValues::names() const {
  std::vector<std::string> all;
  for (const auto& [name, slot] : slots_) {
    if (slot.is_given != false) all.push_back(name);
  }
  return all;
}

std::map<std::string, Setting> AttributeValues::values() const {
  std::map<std::string, Setting> all;
  for (const auto& [name, slot] : slots_) {
    if (slot.is_given != false && slot.value) all.emplace(name, *slot.value);
  }
  return all;
}

bool AttributeValues::is_accounted_for(const std::string& name) const {
  const auto found = slots_.find(name);
  return found == slots_.end() || found->second.is_read || found->second.is_given == false;
}

bool AttributeValues::is_copied_from(const std::string& name, const std::string& op) const {
  const std::shared_ptr<AttributeValues>& source = slots_.at(name).source;
  return source && source->schema_ && source->schema_->op == op;
}

}  // namespace tenon::symbolic
