#pragma once

#include "engine/support/source.h"
#include "patterns/yaml/rule_set.h"

namespace tenon {

struct Location;
struct OptimizeOptions;

/// Loads packs, each once, however often it is named or included. Throws Error, with places.
class Library {
 public:
  /// A shipped pack by its name, or a rule file by its path.
  std::shared_ptr<const Pack> load(const std::string& name_or_path);
  Packs load(const std::vector<std::string>& names_or_paths);
  /// A rule file's text. What it includes by path is relative to the folder of its name.
  std::shared_ptr<const Pack> parse(Source text);

  /// A shipped target by its name, or a target file by its path, as a pack that has a `target`.
  std::shared_ptr<const Pack> load_target(const std::string& name_or_path);
  /// What a run needs beside the packs that the user names: the target, if one is named, and the
  /// packs that lower ops and carry slices upstream.
  Packs load_for(const std::string& target, const OptimizeOptions& options);

 private:
  std::shared_ptr<const Pack> read(Source text, bool is_shipped);
  std::shared_ptr<const Pack> find(const std::string& name, const Location* included_at);

  std::map<std::string, std::shared_ptr<const Pack>> loaded_;  // null while it is being loaded
  int depth_ = 0;
};

/// The packs that are compiled in.
std::vector<std::string> shipped_packs();
std::vector<std::string> shipped_targets();

}  // namespace tenon
