#pragma once

#include <optional>
#include <string_view>

namespace tenon {

/// What a file is, if its first bytes tell: "a Git LFS pointer; ...", to follow "the file is".
/// It knows what is often mistaken for a model or an archive of arrays, and no format of Tenon's
/// but the zip archive.
std::optional<std::string_view> foreign_file_kind(std::string_view bytes);

bool is_lfs_pointer(std::string_view bytes);

}  // namespace tenon
