#pragma once

#include "patterns/yaml/pack.h"

namespace tenon {

struct Yaml;

/// Gives the pack that an `include` names, or throws.
using IncludeResolver =
    std::function<std::shared_ptr<const Pack>(const std::string& name, const Location& at)>;

/// Throws one Error that cites every mistake in the file.
Pack read_pack(Source source, const IncludeResolver& resolve, bool is_shipped);
Pack read_pack(const Yaml& yaml, const IncludeResolver& resolve, bool is_shipped);

}  // namespace tenon
