#include "engine/formats/relay/tokens.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "engine/support/error.h"
#include "engine/support/limits.h"

namespace tenon::relay {
namespace {

struct Suffix {
  std::string_view text;
  DType dtype;
};
/// The first for each type is the one that TVM prints.
constexpr Suffix kSuffixes[] = {
    {"", DType::int32},      {"i16", DType::int16},   {"i32", DType::int32},
    {"i64", DType::int64},   {"f", DType::float32},   {"f16", DType::float16},
    {"f32", DType::float32}, {"f64", DType::float64},
};

struct Number {
  DType dtype;
  int64_t integer = 0;
  double real = 0;
};

/// `inff`, `-inff16`, `nanf64`
std::optional<Number> parse_non_finite(Scanner& in) {
  Scanner ahead = in;
  const double sign = ahead.accept("-") ? -1 : 1;
  const std::string_view word = ahead.next_word();
  if (!word.starts_with("inff") && !word.starts_with("nanf")) return std::nullopt;
  const Suffix* suffix = std::ranges::find(kSuffixes, word.substr(3), &Suffix::text);
  if (suffix == std::end(kSuffixes)) return std::nullopt;
  ahead.take(word.size());
  in = ahead;
  return Number{suffix->dtype, 0, std::copysign(word[0] == 'i' ? HUGE_VAL : std::nan(""), sign)};
}

/// TVM reads the digits with `stod`, which refuses a subnormal double, and has no token for NaN.
bool has_literal(double value) {
  return !std::isnan(value) && std::fpclassify(value) != FP_SUBNORMAL;
}

/// The shortest digits that give `value` back once they are rounded to `dtype`.
std::string real_digits(double value, DType dtype) {
  // Text is read as a double and then rounded, which the shortest float does not always survive.
  // TVM also checks the range before it rounds.
  if (!is_float(dtype) || std::abs(value) >= FLT_MAX) return fmt::to_string(value);
  const std::string shortest = fmt::to_string(static_cast<float>(value));
  return Tensor::scalar(dtype, std::stod(shortest)).at(0) == value ? shortest
                                                                   : fmt::to_string(value);
}

std::optional<Number> parse_number(Scanner& in) {
  if (in.accept_word("True")) return Number{DType::boolean, 1};
  if (in.accept_word("False")) return Number{DType::boolean, 0};
  if (const std::optional<Number> special = parse_non_finite(in)) return special;
  const std::string_view numeral = in.next_numeral();
  if (numeral.empty()) return std::nullopt;
  const std::string_view after = in.rest().substr(numeral.size());
  const std::string_view text(after.begin(), std::ranges::find_if_not(after, is_word_character));
  const Suffix* suffix = std::ranges::find(kSuffixes, text, &Suffix::text);
  if (suffix == std::end(kSuffixes)) in.fail(fmt::format("unknown suffix '{}' on a number", text));

  Number number{text.empty() && !is_integer_numeral(numeral) ? DType::float32 : suffix->dtype};
  if (is_float(number.dtype)) {
    number.real = in.number<double>();
  } else {
    number.integer = in.number<int64_t>();
  }
  in.take(text.size());
  return number;
}

DType parse_dtype(Scanner& in) {
  const std::optional<DType> dtype = dtype_named(in.next_word());
  if (!dtype || !is_computable(*dtype)) in.expected("a type such as 'Tensor[(2, 3), float32]'");
  in.take(in.next_word().size());
  return *dtype;
}

Dim parse_extent(Scanner& in) {
  if (in.accept("?")) return Dim::unknown();
  if (!in.next_word().empty()) {
    const std::string name = in.word("an extent");
    if (in.accept(":")) parse_dtype(in);
    return Dim::symbol(name);
  }
  const size_t start = in.offset();
  const std::optional<Number> number = parse_number(in);
  if (!number || !is_integer(number->dtype) || number->integer < 0) {
    in.fail_at(start, "expected an extent: '?', a name, or an integer that is not negative");
  }
  return number->integer;
}

Type parse_tensor_annotation(Scanner& in) {
  if (!in.accept_word("Tensor")) return {.dtype = parse_dtype(in), .shape = Dims{}};
  Dims shape;
  in.expect("[");
  in.expect("(");
  in.list_until(")", [&] { shape.push_back(parse_extent(in)); });
  if (std::ssize(shape) > limits::kRank) in.fail(fmt::format("more than {} axes", limits::kRank));
  in.expect(",");
  const DType dtype = parse_dtype(in);
  in.expect("]");
  return {.dtype = dtype, .shape = shape};
}

}  // namespace

size_t name_length(std::string_view text) {
  text = text.substr(0, text.find_first_of(" \t\n\r\f\v,;()[]{}=\"%"));
  text = text.substr(0, text.find('\0'));
  text = text.substr(0, text.find("/*"));
  text = text.substr(0, text.find_last_not_of(':') + 1);
  const size_t colon = text.rfind(':');
  if (colon == std::string_view::npos) return text.size();
  const std::string_view tail = text.substr(colon + 1);
  return tail == "Tensor" || dtype_named(tail) ? colon : text.size();  // as in `%x:int32`
}

std::string legal_name(std::string name) {
  constexpr std::string_view kReserved[] = {"let",       "fn",    "def",    "if",       "else",
                                            "type",      "match", "extern", "ref",      "ref_read",
                                            "ref_write", "True",  "False",  "free_var", "_"};
  std::ranges::replace_if(
      name, [](char c) { return !is_word_character(c) && c != '/'; }, '_');
  // Other tokens are tried first: a number, a division, an infinity.
  const bool starts_otherwise = name.empty() || (name[0] >= '0' && name[0] <= '9') ||
                                name[0] == '/' || name.starts_with("inff");
  return starts_otherwise || std::ranges::count(kReserved, name) != 0 ? "v" + name : name;
}

std::string meta_name(int64_t index) { return fmt::format("meta[relay.Constant][{}]", index); }

Tensor parse_scalar(Scanner& in) {
  const size_t start = in.offset();
  const std::optional<Number> number = parse_number(in);
  if (!number) return {};
  const bool is_real = is_float(number->dtype);
  Tensor scalar = is_real ? Tensor::scalar(number->dtype, number->real)
                          : Tensor::from_ints(number->dtype, {}, {&number->integer, 1});
  if (is_real ? std::isinf(scalar.at(0)) != std::isinf(number->real)
              : scalar.to_ints()[0] != number->integer) {
    in.fail_at(start, fmt::format("this number is out of range for {}", name_of(number->dtype)));
  }
  return scalar;
}

std::optional<std::string> print_scalar(const Tensor& tensor) {
  if (tensor.rank() != 0) return std::nullopt;
  if (tensor.dtype() == DType::boolean) return tensor.at(0) != 0 ? "True" : "False";
  const Suffix* suffix = std::ranges::find(kSuffixes, tensor.dtype(), &Suffix::dtype);
  if (suffix == std::end(kSuffixes) || !std::isfinite(tensor.at(0))) return std::nullopt;
  if (is_float(tensor.dtype())) {
    if (!has_literal(tensor.at(0))) return std::nullopt;
    return real_digits(tensor.at(0), tensor.dtype()).append(suffix->text);
  }
  const int64_t number = tensor.to_ints()[0];
  if (number < kLowestLiteral) return std::nullopt;
  return fmt::format("{}{}", number, suffix->text);
}

std::string print_real(double value, DType dtype) {
  if (!has_literal(value)) fail<Unsupported>("there is no literal for {}", value);
  const bool is_wide = std::isfinite(value) && std::abs(value) > FLT_MAX;
  return real_digits(value, dtype) + (is_wide ? "f64" : "f");
}

Literal parse_literal(Scanner& in) {
  const Scanner::Nested nested(in);
  if (in.accept_word("None") || in.accept_word("nullptr")) return {};
  if (in.at("\"")) return {in.quoted()};
  if (const std::optional<Number> number = parse_number(in)) {
    return is_float(number->dtype) ? Literal{number->real} : Literal{number->integer};
  }
  if (in.at("[") || in.at("(")) {
    Literal::List items;
    in.list_until(in.take(1) == "[" ? "]" : ")", [&] { items.push_back(parse_literal(in)); });
    return {std::move(items)};
  }
  if (dtype_named(in.next_word())) return {in.word("a dtype")};
  skip_item(in);
  return {Literal::Other{}};
}

void skip_item(Scanner& in) {
  for (int64_t depth = 0;;) {
    if (in.at_end()) in.expected("a closing bracket");
    const bool closes = in.at(")") || in.at("]") || in.at("}");
    if (depth == 0 && (closes || in.at(","))) return;
    depth += (in.at("(") || in.at("[") || in.at("{")) - closes;
    if (in.at("\"")) {
      in.quoted();
    } else {
      in.take(1);
    }
  }
}

Annotation parse_annotation(Scanner& in, std::span<const std::string> type_parameters) {
  const Scanner::Nested nested(in);
  if (std::ranges::count(type_parameters, in.next_word()) != 0) {
    in.take(in.next_word().size());
    return {};
  }
  const bool is_function = in.accept_word("fn");
  if (!in.accept("(")) return {.tensor = parse_tensor_annotation(in)};
  std::vector<Annotation> fields;
  in.list_until(")", [&] { fields.push_back(parse_annotation(in, type_parameters)); });
  if (!is_function) return {.fields = std::move(fields)};
  in.expect("->");
  parse_annotation(in, type_parameters);
  return {};
}

std::string print_annotation(const Type& type) {
  // TVM takes a bare `bfloat16` for the name of a data type that the module defines.
  if (type.shape->empty() && type.dtype != DType::bfloat16) return std::string(name_of(type.dtype));
  std::vector<std::string> extents;
  for (const Dim& dim : *type.shape) extents.push_back(dim.is_number() ? to_string(dim) : "?");
  return fmt::format("Tensor[({}), {}]", fmt::join(extents, ", "), name_of(type.dtype));
}

}  // namespace tenon::relay
