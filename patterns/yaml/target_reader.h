#pragma once

#include "patterns/yaml/pack_reader.h"

namespace tenon {

/// A target file, as a pack that includes the target's packs and has a `target`.
Pack read_target(Source source, const IncludeResolver& resolve, bool is_shipped);

}  // namespace tenon
