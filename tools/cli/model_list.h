#pragma once

#include <filesystem>
#include <vector>

namespace tenon::cli {

struct ListedModel {
  std::filesystem::path input;
  /// Empty for a dry run.
  std::filesystem::path output;
};

/// The files among `operands`, and the models in and below the folders. Each goes to
/// `output_folder`, under its name or its path within its folder. Throws Error if there is none, or
/// if one result would replace another result or another of these models. What `output_folder`
/// holds is not among them.
std::vector<ListedModel> list_models(const std::vector<std::string>& operands,
                                     const std::filesystem::path& output_folder);

}  // namespace tenon::cli
