#pragma once

#include "patterns/fuzz/test_case.h"
#include "patterns/prove/form.h"

namespace tenon::prover {

/// A small graph of this form on which `violation` holds by the solver's account, for the fuzzer to
/// try on the real matcher and interpreter.
std::optional<fuzzer::TestCase> find_witness(Form& form, const Formula& violation);

}  // namespace tenon::prover
