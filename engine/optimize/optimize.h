#pragma once

#include <filesystem>

#include "engine/rewrite/report.h"
#include "engine/support/notify.h"

namespace tenon {

struct OptimizeOptions {
  RewriteOptions rewriting;
  /// Inputs to turn into constants.
  NamedTensors bind;
  bool bind_initializers = false;
  /// New shapes for inputs. A symbol or an unknown extent is a dynamic axis.
  std::map<std::string, Dims> shapes;
  std::vector<std::string> drop_outputs;
  /// New names for inputs and outputs. The other options use the old ones.
  std::map<std::string, std::string> rename;
  /// Values that must still be there, under their names.
  std::vector<std::string> keep;
  /// Parts of outputs to keep in their place, such as "logits[:, -1:]".
  std::vector<std::string> slices;
  /// Of the result. It overrides the target's.
  std::optional<int> opset;
  /// Puts each largest region that the target takes into a function.
  bool partition = false;
  /// What approximate rules may do to each output on `inputs`: the norm of the difference over the
  /// norm of the original.
  std::optional<double> max_error;
  /// For the error budget, and for the final check if the model does not run on drawn values.
  NamedTensors inputs;
  /// The final check runs the result as it reads back from a file of this extension.
  std::filesystem::path format = "model.onnx";
  Notify notify;
  /// Told when each final check begins, and what it is busy with.
  std::function<void()> on_final_check;
  Notify on_check;
};

struct IllegalNode {
  std::string op;
  /// In words.
  std::string node;
  std::string reason;
};

struct BudgetReport {
  struct LeftOut {
    std::string rule, node, reason;
  };

  std::optional<double> max_error;
  /// Of the result, as it is written.
  double error = 0;
  /// Of whole models.
  int64_t runs = 0;
  int64_t kept = 0;
  std::vector<LeftOut> left_out;
};

struct OptimizeReport {
  using OpCounts = std::map<std::string, size_t>;

  RewriteReport rewrites;
  /// Of the main graph, and with the nodes of subgraphs too.
  OpCounts ops_before, ops_after, all_ops_before, all_ops_after;
  Verdict end_to_end;
  /// The model as the rules found it.
  Graph original;
  /// How many rewrites wait for `bind_initializers`.
  int64_t blocked_by_inputs = 0;
  /// What onnxruntime no longer loads, for a raised opset or by a user's rule. A sentence each.
  std::vector<std::string> stops_loading;
  std::string target;
  /// What the target or the opset that was asked for does not take.
  std::vector<IllegalNode> illegal;
  /// Of the result. It is higher than was asked for if that could not express some node.
  int opset = 0;
  std::optional<int> opset_asked;
  /// With `partition`: how many functions it made.
  std::optional<int64_t> partitions;
  /// If approximate rules were judged on given inputs.
  std::optional<BudgetReport> budget;
  /// There was a budget, and no rule to spend it.
  bool is_budget_idle = false;

  /// Whether the result may be written: the rules settled, and the final check did not fail.
  bool is_sound() const { return rewrites.unsettled.empty() && !end_to_end.failed(); }
};

size_t node_total(const OptimizeReport::OpCounts& ops);

/// Rewrites a model, checking each rewrite and then the whole result against the whole original.
/// If that fails, it finds the rewrite that is to blame, and goes on without it.
OptimizeReport optimize(Model& model, const RuleSet& all_rules,
                        const OptimizeOptions& options = {});

}  // namespace tenon
