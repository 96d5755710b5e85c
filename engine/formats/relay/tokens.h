#pragma once

#include "engine/formats/relay/syntax.h"
#include "engine/support/scanner.h"

/// The parts of Relay text that hold no expression: names, literals and types.
namespace tenon::relay {

/// How many of the first characters of `text` can be in the name of a variable. TVM prints names
/// as its importers found them, with dots, colons and slashes.
size_t name_length(std::string_view text);

/// `meta[relay.Constant][3]`
std::string meta_name(int64_t index);

/// `1.5f`, `7i64`, `True`; no tensor if something else comes next.
Tensor parse_scalar(Scanner& in);
/// Nothing for a tensor that TVM keeps in the metadata.
std::optional<std::string> print_scalar(const Tensor& tensor);

/// The shortest digits that give `value` back once they are rounded to `dtype`.
std::string print_real(double value, DType dtype);

Literal parse_literal(Scanner& in);
/// Passes brackets of any kind and what they hold, up to a comma or a closing bracket.
void skip_item(Scanner& in);

Annotation parse_annotation(Scanner& in);
std::string print_annotation(const Type& type);

}  // namespace tenon::relay
