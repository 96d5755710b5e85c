#pragma once

#include <functional>
#include <string>

namespace tenon {

/// Told of what was done that the user did not ask for.
using Notify = std::function<void(const std::string&)>;

}  // namespace tenon
