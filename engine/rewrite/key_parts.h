#pragma once

#include "engine/rewrite/rule.h"

// Values as a KeyPart spells them, so that rules and nodes agree.
namespace tenon {

/// Nothing for the kinds of which two equal values may be spelt differently.
std::optional<std::string> attribute_key_part(const Attribute& value);

/// Names the narrow range of magnitudes in which a number lies.
std::string scalar_key_part(double number);
/// Those of all that `number` may become within a relative `tolerance`, in any dtype. Empty if they
/// are too many.
std::set<std::string> scalar_key_parts(double number, double tolerance);

}  // namespace tenon
