#pragma once

#include <fmt/format.h>

#include <algorithm>

#include "engine/support/error.h"
#include "engine/support/words.h"
#include "patterns/yaml/document.h"

namespace tenon {

/// Gathers the errors of a file, so that one run reports them all.
class Mistakes {
 public:
  /// Whether `work` went through.
  template <class Work>
  bool attempt(Work work) {
    try {
      work();
      return true;
    } catch (const Error& error) {
      // A faulty definition fails again at each use.
      if (std::ranges::count(messages_, error.what()) == 0) messages_.emplace_back(error.what());
      return false;
    }
  }

  /// Reads the value of `key`, if there is one.
  template <class Read>
  void with(const Yaml& mapping, std::string_view key, Read read) {
    if (const Yaml* value = mapping.find(key)) attempt([&] { read(*value); });
  }

  /// Whether `mapping` has only these keys.
  bool allow_keys(const Yaml& mapping, const std::vector<std::string>& keys) {
    bool clean = true;
    for (const Yaml::Entry& entry : mapping.entries()) {
      const std::string& key = entry.key.scalar;
      if (std::ranges::count(keys, key) > 0) continue;
      const std::string hint = suggestion(key, keys);
      clean = attempt([&] {
        entry.key.at.fail(fmt::format(
            "unknown key '{}'{}", key,
            hint.empty() ? fmt::format("; the keys are {}", fmt::join(keys, ", ")) : hint));
      });
    }
    return clean;
  }

  void throw_if_any() const {
    if (!messages_.empty()) fail("{}", fmt::join(messages_, "\n"));
  }

 private:
  std::vector<std::string> messages_;
};

}  // namespace tenon
