#pragma once

#include <algorithm>
#include <filesystem>

#include "patterns/fuzz/fuzz.h"

// A counterexample in files and in words, whether the fuzzer or the prover found it.
namespace tenon {

/// A rule's name, with nothing in it that a file system would object to.
std::string folder_name(std::string rule);

/// The folder, within `folder`, of the counterexample of `result`, which is one of `results`.
template <class Result>
std::filesystem::path counterexample_folder(const std::vector<Result>& results,
                                            const Result& result,
                                            const std::filesystem::path& folder) {
  const std::string name = folder_name(result.name);
  const auto namesakes = std::count_if(results.data(), &result, [&](const Result& other) {
    return other.counterexample && folder_name(other.name) == name;
  });
  return folder / (namesakes == 0 ? name : name + "." + std::to_string(namesakes + 1));
}

/// A result that is ill-formed may have no file, as when it lacks a required attribute.
bool has_writable_result(const Counterexample& counterexample);
/// Writes before.onnx, inputs.npz and, if it can be written, after.onnx.
void save(const Counterexample& counterexample, const std::filesystem::path& folder);

/// Both graphs, the inputs, and the expected and actual values.
std::string to_text(const Counterexample& counterexample);
/// An entry for a rule's `examples`.
std::string to_example(const Counterexample& counterexample, std::string_view refused_by);
/// The command that shows it again from its `own` folder, or "" if its result has no file.
std::string replay_text(const Counterexample& counterexample, const std::filesystem::path& own,
                        const std::string& rule_file);

}  // namespace tenon
