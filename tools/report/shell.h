#pragma once

#include <string>

namespace tenon {

/// In quotes if it needs them, as bash, fish and zsh all read them.
std::string shell_word(const std::string& word);

}  // namespace tenon
