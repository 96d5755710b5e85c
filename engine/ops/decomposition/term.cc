#include "engine/ops/decomposition/term.h"

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/overloaded.h"

namespace tenon::decomposition {
namespace {

[[noreturn]] void refuse_term(const Term& term, std::string_view wanted) {
  if (term.as<Symbolic>())
    fail<Unsupported>("its decomposition needs {} that the types do not give", wanted);
  fail<InvalidOp>("its decomposition needs {}, but {}", wanted,
                  term.is_none() ? "that is omitted" : "has something else");
}

}  // namespace

Type Term::type() const {
  if (const auto* tensor = as<Tensor>()) return Type::of(*tensor);
  if (const auto* symbolic = as<Symbolic>()) return symbolic->type;
  refuse_term(*this, "a tensor");
}

double Term::number() const {
  return as<double>() ? *as<double>() : static_cast<double>(integer());
}

int64_t Term::integer() const {
  if (!as<int64_t>()) refuse_term(*this, "a number");
  return *as<int64_t>();
}

Terms Term::items() const {
  if (const auto* list = as<Terms>()) return *list;
  const auto* tensor = as<Tensor>();
  if (!tensor || tensor->rank() != 1) refuse_term(*this, "a list");
  const auto listed = [](const auto& elements) { return Terms(elements.begin(), elements.end()); };
  if (tensor->dtype() == DType::string) return listed(tensor->data<std::string>());
  return is_float(tensor->dtype()) ? listed(tensor->to_doubles()) : listed(tensor->to_ints());
}

Truth Term::truth() const {
  if (const auto* tensor = as<Tensor>()) {
    const Tensor flags = tensor->cast(DType::boolean);
    return std::ranges::count(flags.bytes(), std::byte{0}) == 0;
  }
  const auto* symbolic = as<Symbolic>();
  if (!symbolic) return number() != 0;
  const std::optional<Dims>& values = symbolic->type.values;
  if (values && std::ranges::count(*values, Dim(0)) > 0) return false;
  if (values && std::ranges::all_of(*values, [](const Dim& v) { return differ(v, 0); }))
    return true;
  return std::nullopt;
}

Term Term::simplified() && {
  if (!is_tensor()) return std::move(*this);
  const Type known = type();
  const bool is_plain = known.dtype == DType::int64 || known.dtype == DType::boolean;
  if (is_plain && known.rank() == 0 && known.values && known.values->front().is_number())
    return known.values->front().number();
  return std::move(*this);
}

Term from_attribute(const Attribute& attribute) {
  const Overloaded convert = {
      [](int64_t number) -> Term { return number; },
      [](float number) -> Term { return double{number}; },
      [](const std::string& text) -> Term { return text; },
      [](const Tensor& tensor) -> Term { return tensor; },
      [](const std::vector<int64_t>& numbers) -> Term { return Tensor::ints(numbers); },
      [](const std::vector<float>& numbers) -> Term {
        Tensor vector = Tensor::uninitialized(DType::float32, {std::ssize(numbers)});
        std::ranges::copy(numbers, vector.writable<float>().begin());
        return vector;
      },
      [](const std::vector<std::string>& texts) -> Term {
        return Tensor::from_strings({std::ssize(texts)}, texts);
      },
      [](const auto&) -> Term { fail<Unsupported>("an attribute is not understood"); }};
  return std::visit(convert, attribute);
}

}  // namespace tenon::decomposition
