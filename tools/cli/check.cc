#include "engine/check/audit.h"
#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "patterns/yaml/library.h"
#include "tools/cli/arrays.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

struct CheckArguments {
  std::string first, second, saved_inputs;
  std::vector<std::string> inputs, packs;
  ReadOptions reading;
  AuditOptions options;
};

Exit check_models(const CheckArguments& arguments) {
  if (!arguments.saved_inputs.empty()) require_writable(arguments.saved_inputs, {".npz"});
  AuditOptions options = arguments.options;
  options.notify = note;
  options.on_progress = show_progress;
  show_progress("reading the models");
  options.ops = to_rule_set(Library().load(arguments.packs)).ops;
  Model first = read_model(arguments.first, arguments.reading);
  Model second =
      read_model(arguments.second, {.stand_ins = arguments.reading.stand_ins, .misfits = true});
  for (const std::string& path : arguments.inputs)
    options.more_inputs.push_back(read_arrays_for(first.graph, path));
  const Audit result = audit(std::move(first), std::move(second), options);
  if (result.outcome == Verdict::Outcome::unchecked) {
    std::string text = to_string(result);
    text.pop_back();
    report_error(text);
    if (arguments.inputs.empty()) note("--inputs gives values that may show a difference");
    return Exit::bad_input;
  }
  print(to_string(result));
  if (result.equivalent()) return Exit::done;
  if (arguments.saved_inputs.empty()) {
    note("--save-inputs FILE.npz keeps these inputs, for --inputs or another runtime");
  } else {
    write_npz(result.inputs, arguments.saved_inputs);
  }
  return Exit::finding;
}

}  // namespace

Action check_command(CLI::App& command) {
  const auto arguments = std::make_shared<CheckArguments>();
  command.add_option("first", arguments->first, "The original")->required()->type_name("FILE");
  command.add_option("second", arguments->second, "The model that should compute the same")
      ->required()
      ->type_name("FILE");
  add_repeated(command, "--inputs", arguments->inputs, "Inputs to try first (.npz)")
      ->type_name("FILE");
  command
      .add_flag("--inputs-only", arguments->options.inputs_only,
                "Say how far apart the outputs are on those inputs, and try no others")
      ->needs("--inputs");
  command
      .add_option("--save-inputs", arguments->saved_inputs,
                  "If the models differ, write the inputs that show it (.npz)")
      ->type_name("FILE");
  command.add_flag("--outputs-only", arguments->options.outputs_only,
                   "Let differences pass that do not reach the outputs");
  command.add_flag("--non-empty", arguments->options.domain.non_empty,
                   "Let differences pass that show only where an axis is empty");
  command.add_flag("--no-broadcast", arguments->options.domain.no_broadcast,
                   "Let the second model refuse sizes at which a dynamic axis is broadcast");
  command
      .add_option("--tolerance", arguments->options.tolerance,
                  "For approximations: outputs may be off by X * max(1, |original|)")
      ->type_name("X");
  add_repeated(command, "--rules", arguments->packs, "A pack that declares ops which a model uses")
      ->type_name("PACK_OR_FILE");
  command.add_option("--seed", arguments->options.seed, "Seeds the drawn inputs")->type_name("N");
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  add_threads_flag(command);
  command.footer("Example:\n  tenon check model.onnx optimised.onnx --save-inputs replay.npz");
  return [arguments] { return check_models(*arguments); };
}

}  // namespace tenon::cli
