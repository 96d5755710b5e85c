#pragma once

#include "patterns/yaml/rule_set.h"
#include "tools/report/drawing.h"
#include "tools/report/optimize_report.h"

namespace tenon {

/// The rewrites of one run, kept without their tensors.
class Gallery {
 public:
  struct Exhibit {
    std::string rule, move, place, reason;
    Attempt::Status status;
    double error;
    Drawing before, after;
  };

  /// Makes a run with these options fill the gallery, which must outlive it.
  void attach(RewriteOptions& options);
  const std::vector<Exhibit>& exhibits() const { return exhibits_; }

 private:
  std::vector<Exhibit> exhibits_;
};

/// What a page shows beside a ModelRun.
struct OptimizeContext {
  const Model& result;
  const Gallery& gallery;
  /// For the descriptions of the rules.
  const Packs& packs;
};

/// One file that loads nothing else.
std::string to_html(const ModelRun& run, const OptimizeContext& context);

}  // namespace tenon
