#pragma once

#include "engine/support/error.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack.h"
#include "tests/catch.h"
#include "tests/engine/graphs.h"

namespace tenon {

inline std::shared_ptr<const Pack> pack_from(std::string_view text) {
  return Library().parse({"pack.yaml", text});
}

/// A pack of these entries of `rules`.
inline std::shared_ptr<const Pack> pack_of_rules(const std::string& entries) {
  return pack_from("format: 1\nrules:\n" + entries);
}

inline const RuleSet& default_pack() {
  static const RuleSet rules = to_rule_set({Library().load("default")});
  return rules;
}

/// The message of the Error that `work` throws.
inline std::string error_from(const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return "no error";
}

}  // namespace tenon
