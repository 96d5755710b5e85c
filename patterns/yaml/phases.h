#pragma once

#include "patterns/yaml/pack.h"

namespace tenon {

/// The phases of some packs and of all that they include, as one sequence.
class Phases {
 public:
  /// Throws Error if the packs give two phases different orders.
  explicit Phases(const Packs& packs);

  const std::vector<std::string>& order() const { return order_; }
  /// `own`, and the phases that run with the rule or move `name` of `pack`.
  std::set<std::string> of(const Pack& pack, const std::string& name, const std::string& own) const;

 private:
  std::vector<std::string> order_;
  std::map<std::string, std::set<std::string>> by_name_;
  std::map<const Pack*, std::set<std::string>> by_pack_;
};

}  // namespace tenon
