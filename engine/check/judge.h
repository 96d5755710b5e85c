#pragma once

#include "engine/check/observation.h"
#include "engine/check/verdict.h"

namespace tenon {

/// What counts as a difference, beside more error than rounding explains.
struct Criterion {
  /// See `CheckOptions::tolerance`.
  double tolerance = 0;
  int64_t steps = 0;
  /// The replacement computes in float16, and the original does not.
  bool narrows = false;
  /// Otherwise an infinity in the original is taken for overflow, and like NaN is no evidence.
  bool infinities_count = false;
  bool nan_counts = false;
  /// Sums are held against the whole tensor, since at other sizes a channel may be one element.
  bool is_coarse = false;
  /// A 0 where the original is not 0 counts, however small the difference.
  bool zeros_count = false;
  /// Nothing counts but overflow where the original is finite, and gross underflow.
  bool range_only = false;
};

/// Both sides of a region pair, run on one set of inputs and compared.
struct Trial {
  /// Unchecked if nothing could be compared.
  Verdict verdict;
  /// Set if something could not be compared.
  std::optional<Refusal> refusal;
  /// It is the second side that could not run, so a difference may hide there.
  bool is_in_doubt = false;
  /// Of the original: the nodes that it refused, and the elements that it read and wrote.
  int64_t refused = 0, work = 0;
  /// Output elements that were evidence.
  int64_t evidence = 0;
  /// The bodies that ran, on either side.
  std::set<BlockId> entered;
};

Trial run_trial(const Program& before, const Program& after, const std::vector<Datum>& inputs,
                const ObservationOptions& options, const Criterion& criterion);

/// "2.5", with the digits that tell one float32 from the next.
std::string element_text(const Tensor& tensor, int64_t element);

}  // namespace tenon
