#pragma once

#include <z3++.h>

#include "engine/symbolic/solver.h"

namespace tenon::symbolic {

/// Turns terms into Z3's, and tells a solver the laws of each atom that it meets. Every law is true
/// of the real function, so a contradiction is one in reality too.
class Encoding {
 public:
  Encoding(z3::context& context, Solver::Arithmetic arithmetic)
      : context_(context), is_linear_(arithmetic == Solver::Arithmetic::linear) {}

  z3::expr translate(Ref node);
  /// Also adds the laws that `solver` has not been told yet.
  z3::expr introduce(Ref node, z3::solver& solver);

  /// For a solver that has been told nothing yet.
  void forget_laws();

 private:
  z3::expr translate_anew(Ref node);
  z3::expr translate_product(Ref product);
  z3::expr call(const std::string& name, const std::vector<z3::expr>& arguments, bool is_integer);
  z3::expr inverse(Ref atom);
  void add_laws(Ref node, z3::solver& solver);
  void add_laws_of_product(Ref product, z3::solver& solver);

  z3::context& context_;
  bool is_linear_;
  std::vector<std::optional<z3::expr>> translations_;
  std::vector<bool> is_introduced_;
  std::vector<uint32_t> trail_;
};

}  // namespace tenon::symbolic
