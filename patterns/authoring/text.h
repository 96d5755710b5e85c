#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tenon {

/// Each with its line ending, which may be any that Source takes for one.
std::vector<std::string_view> lines_of(std::string_view text);
/// Empty lines stay empty.
std::string indented(std::string_view text, std::string_view prefix);

/// A printed model from its graph on.
std::string without_header(const std::string& model_text);

}  // namespace tenon
