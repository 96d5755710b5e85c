#include "engine/check/verdict.h"

#include <fmt/core.h>

namespace tenon {

std::string explanation(const Verdict& verdict) {
  if (verdict.strategy.empty()) return verdict.reason;
  return fmt::format("{} (strategy: {})", verdict.reason, verdict.strategy);
}

}  // namespace tenon
