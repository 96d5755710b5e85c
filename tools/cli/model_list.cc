#include "tools/cli/model_list.h"

#include <algorithm>
#include <map>

#include "engine/formats/model_file.h"
#include "engine/support/error.h"

namespace tenon::cli {
namespace {

namespace fs = std::filesystem;

/// Hidden entries are passed over, and so are the results of an earlier run.
std::vector<fs::path> models_below(const fs::path& folder, const fs::path& output_folder) {
  std::vector<fs::path> found;
  std::error_code absent;
  for (fs::recursive_directory_iterator entry(folder), end; entry != end; ++entry) {
    const fs::path& path = entry->path();
    if (path.filename().string().starts_with('.') || fs::equivalent(path, output_folder, absent)) {
      entry.disable_recursion_pending();
    } else if (is_model_path(path) && !entry->is_directory(absent)) {
      found.push_back(path);
    }
  }
  std::ranges::sort(found);
  return found;
}

/// The folder is resolved, and the name is not, since writing replaces a link.
fs::path entry_of(const fs::path& path) {
  return fs::weakly_canonical(fs::absolute(path).parent_path()) / path.filename();
}

void require_distinct_outputs(const std::vector<ListedModel>& models) {
  std::map<fs::path, const ListedModel*> written;
  for (const ListedModel& model : models) {
    const auto [first, is_new] = written.emplace(entry_of(model.output), &model);
    if (!is_new) {
      fail("{} and {} would both be written to {}; give the folder that holds them both",
           first->second->input.string(), model.input.string(), model.output.string());
    }
  }
  for (const ListedModel& model : models) {
    std::error_code unreadable;
    for (const fs::path& place :
         {entry_of(model.input), fs::weakly_canonical(model.input, unreadable)}) {
      const auto other = written.find(place);
      if (other != written.end() && other->second != &model)
        fail("the result for {} would replace {}", other->second->input.string(),
             model.input.string());
    }
  }
}

}  // namespace

std::vector<ListedModel> list_models(const std::vector<std::string>& operands,
                                     const fs::path& output_folder) {
  if (is_model_path(output_folder) && !fs::is_directory(output_folder))
    fail("{}: with several models or a folder, --output names a folder", output_folder.string());
  std::vector<ListedModel> models;
  const auto add = [&](const fs::path& input, const fs::path& relative) {
    models.push_back({input, output_folder.empty() ? fs::path() : output_folder / relative});
  };
  for (const fs::path operand : operands) {
    if (!fs::is_directory(operand)) {
      add(operand, operand.filename());
      continue;
    }
    const std::vector<fs::path> found = models_below(operand, output_folder);
    if (found.empty()) fail("{}: the folder holds no model", operand.string());
    for (const fs::path& path : found) add(path, path.lexically_relative(operand));
  }
  if (!output_folder.empty()) require_distinct_outputs(models);
  return models;
}

}  // namespace tenon::cli
