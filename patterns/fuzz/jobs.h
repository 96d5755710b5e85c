#pragma once

#include "patterns/fuzz/fuzz.h"
#include "patterns/yaml/pack.h"

// What the fuzzer and the prover share: each takes one rule at a time, on several threads.
namespace tenon::fuzzer {

/// The rules of `packs` and their includes that have one of the names or belong to such a move, in
/// their order. All, if there are no names. Throws Error on an unknown name.
std::vector<const RuleDefinition*> chosen_rules(const Packs& packs,
                                                const std::vector<std::string>& names);

/// Calls `work` with each number below `count`. It gives the name of what it has finished.
void run_jobs(size_t count, size_t threads, const std::function<void(const FuzzProgress&)>& report,
              const std::function<std::string(size_t)>& work);

}  // namespace tenon::fuzzer
