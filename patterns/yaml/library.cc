#include "patterns/yaml/library.h"

#include <algorithm>
#include <filesystem>

#include "engine/optimize/optimize.h"
#include "engine/support/assume.h"
#include "engine/support/embedded.h"
#include "engine/support/files.h"
#include "engine/support/limits.h"
#include "engine/support/words.h"
#include "patterns/yaml/target_reader.h"

namespace tenon {

std::span<const EmbeddedFile> embedded_packs();
std::span<const EmbeddedFile> embedded_targets();

namespace {

std::vector<std::string> stems_of(std::span<const EmbeddedFile> files) {
  std::vector<std::string> names;
  for (const EmbeddedFile& file : files)
    names.push_back(std::filesystem::path(file.name).stem().string());
  return names;
}

}  // namespace

std::vector<std::string> shipped_packs() { return stems_of(embedded_packs()); }
std::vector<std::string> shipped_targets() { return stems_of(embedded_targets()); }

std::shared_ptr<const Pack> Library::load(const std::string& name_or_path) {
  return find(name_or_path, nullptr);
}

Packs Library::load(const std::vector<std::string>& names_or_paths) {
  Packs packs;
  for (const std::string& name : names_or_paths) packs.push_back(load(name));
  return packs;
}

std::shared_ptr<const Pack> Library::load_target(const std::string& name) {
  const auto shipped = std::ranges::find(embedded_targets(), name + ".yaml", &EmbeddedFile::name);
  const bool is_shipped = shipped != embedded_targets().end();
  std::error_code ignored;
  if (!is_shipped && !std::filesystem::exists(name, ignored))
    fail("'{}' is neither a file nor a shipped target{}", name,
         suggestion(name, shipped_targets()));
  return std::make_shared<const Pack>(read_target(
      is_shipped ? Source("rules/targets/" + name + ".yaml", shipped->text) : read_source(name),
      [&](const std::string& pack, const Location& at) { return find(pack, &at); }, is_shipped));
}

Packs Library::load_for(const std::string& target, const OptimizeOptions& options) {
  Packs packs;
  if (!target.empty()) packs.push_back(load_target(target));
  const Target none, &chosen = packs.empty() ? none : packs.front()->target.value();
  if (chosen.legality || chosen.opset || options.opset) packs.push_back(load("lower"));
  if (!options.slices.empty()) packs.push_back(load("hoist-slices"));
  return packs;
}

std::shared_ptr<const Pack> Library::parse(Source text) { return read(std::move(text), false); }

std::shared_ptr<const Pack> Library::read(Source text, bool is_shipped) {
  const Assume deeper(depth_, depth_ + 1);
  return std::make_shared<const Pack>(read_pack(
      std::move(text), [&](const std::string& name, const Location& at) { return find(name, &at); },
      is_shipped));
}

std::shared_ptr<const Pack> Library::find(const std::string& name, const Location* included_at) {
  namespace fs = std::filesystem;
  const auto refuse = [&](const std::string& message) {
    if (included_at) included_at->fail(message);
    throw Error(message);
  };
  const auto shipped = std::ranges::find(embedded_packs(), name + ".yaml", &EmbeddedFile::name);
  const bool is_shipped = shipped != embedded_packs().end();
  const fs::path path =
      included_at ? fs::path(included_at->source->name()).parent_path() / name : fs::path(name);
  std::error_code ignored;
  if (!is_shipped && !fs::exists(path, ignored)) {
    refuse(fmt::format("'{}' is neither a file nor a shipped pack{}", name,
                       suggestion(name, shipped_packs())));
  }
  const std::string key =
      is_shipped ? name : fs::weakly_canonical(fs::absolute(path), ignored).string();
  const auto [entry, is_new] = loaded_.try_emplace(key);
  if (entry->second) return entry->second;
  if (!is_new) refuse(fmt::format("'{}' includes itself", name));
  try {
    if (depth_ > limits::kNesting)
      refuse(fmt::format("includes nest more than {} deep", limits::kNesting));
    return entry->second =
               read(is_shipped ? Source("rules/" + std::string(shipped->name), shipped->text)
                               : read_source(path),
                    is_shipped);
  } catch (...) {
    loaded_.erase(entry);
    throw;
  }
}

}  // namespace tenon
