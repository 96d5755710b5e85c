#pragma once

#include <span>

#include "engine/formats/relay/syntax.h"
#include "engine/support/scanner.h"

/// The parts of Relay text that hold no expression: names, literals and types.
namespace tenon::relay {

/// How many of the first characters of `text` can be in the name of a variable. TVM prints names
/// as its importers found them, with dots, colons and slashes.
size_t name_length(std::string_view text);

/// The nearest name that TVM's parser accepts, which is far less than its printer prints.
std::string legal_name(std::string name);

/// TVM reads the digits of an integer before it applies the sign, so 2^63 overflows.
inline constexpr int64_t kLowestLiteral = -INT64_MAX;

/// `meta[relay.Constant][3]`
std::string meta_name(int64_t index);

/// `1.5f`, `7i64`, `True`; no tensor if something else comes next.
Tensor parse_scalar(Scanner& in);
/// Nothing for a tensor that TVM keeps in the metadata.
std::optional<std::string> print_scalar(const Tensor& tensor);

/// An attribute's literal, which gives `value` back once it is rounded to `dtype`. Throws
/// Unsupported if TVM has none.
std::string print_real(double value, DType dtype);

Literal parse_literal(Scanner& in);
/// Passes brackets of any kind and what they hold, up to a comma or a closing bracket.
void skip_item(Scanner& in);

/// A type parameter of a generic function stands for any type.
Annotation parse_annotation(Scanner& in, std::span<const std::string> type_parameters = {});
std::string print_annotation(const Type& type);

}  // namespace tenon::relay
