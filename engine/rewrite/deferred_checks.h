#pragma once

#include <deque>
#include <future>

#include "engine/check/options.h"
#include "engine/interpreter/program.h"

namespace tenon {

/// Checks rewrites on other threads, while the driver goes on as if they had passed. This is for
/// small tensors, which the kernels would not spread over threads.
class DeferredChecks {
 public:
  DeferredChecks();
  DeferredChecks(const DeferredChecks&) = delete;
  DeferredChecks& operator=(const DeferredChecks&) = delete;
  ~DeferredChecks();

  /// Copies both regions, unless their tensors are too large: then it gives false. `rule` must
  /// outlive this.
  bool add(std::string_view rule, const Region& before, const Region& after, CheckOptions options);

  /// Whether some check is already known not to have passed.
  bool has_doubts() const { return has_doubts_; }
  /// Waits for the rest. If all passed, gives the largest error of each rule.
  std::optional<std::map<std::string_view, double>> finish();

 private:
  class Batch;
  using Errors = std::map<std::string_view, double>;

  void heed(const std::optional<Errors>& errors);

  std::unique_ptr<Batch> filling_;
  std::deque<std::future<std::optional<Errors>>> running_;
  Errors errors_;
  bool has_doubts_ = false;
};

}  // namespace tenon
