#pragma once

#include <filesystem>

#include "patterns/fuzz/fuzz.h"

// The results of fuzzing, for people and for programs. Where a function takes `folder`, that is
// where `save_counterexamples` has put them, or empty if they were not saved.
namespace tenon {

/// The folder, within `folder`, of the counterexample of one of `report.rules`.
std::filesystem::path counterexample_folder(const FuzzReport& report, const FuzzResult& result,
                                            const std::filesystem::path& folder);
/// A result that is ill-formed may have no file, as when it lacks a required attribute.
bool has_writable_result(const Counterexample& counterexample);
/// Writes before.onnx, inputs.npz and, if it can be written, after.onnx for each.
void save_counterexamples(const FuzzReport& report, const std::filesystem::path& folder);

/// Both graphs, the inputs, and the expected and actual values.
std::string to_text(const Counterexample& counterexample);

/// With `verbose`, also the coverage of the rules that passed.
std::string to_text(const FuzzReport& report, const std::filesystem::path& folder = {},
                    bool verbose = false);
std::string to_json(const FuzzReport& report, const std::filesystem::path& folder = {});
std::string to_html(const FuzzReport& report, const std::filesystem::path& folder = {});
std::string to_junit(const FuzzReport& report);

}  // namespace tenon
