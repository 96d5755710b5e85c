#include "engine/check/generator.h"
#include "engine/formats/model_file.h"
#include "engine/formats/npz.h"
#include "engine/interpreter/inputs.h"
#include "engine/interpreter/interpreter.h"
#include "engine/interpreter/program.h"
#include "engine/support/place.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {
namespace {

struct RunArguments {
  std::string model, inputs, output;
  ReadOptions reading;
  int repeat = 0;
  uint64_t seed = 0;
};

std::vector<Datum> gather_inputs(const Graph& graph, const RunArguments& arguments) {
  if (!arguments.inputs.empty()) {
    const NamedTensors arrays = read_npz(arguments.inputs);
    return in_file(arguments.inputs,
                   [&] { return with_defaults(graph, arrange_inputs(graph, arrays, note)); });
  }
  std::vector<Datum> unset(graph.inputs().size());
  if (!unset.empty()) note("no --inputs are given, so seeded values are drawn");
  return in_file(arguments.model,
                 [&] { return complete_inputs(graph, std::move(unset), arguments.seed); });
}

double median_milliseconds(const Program& program, const std::vector<Datum>& inputs, int repeat) {
  std::vector<double> times;
  for (int i = 0; i < repeat; ++i) {
    const Stopwatch clock;
    program.run(inputs);
    times.push_back(clock.seconds() * 1000);
  }
  std::ranges::sort(times);
  return (times[times.size() / 2] + times[(times.size() - 1) / 2]) / 2;
}

Exit interpret(const RunArguments& arguments) {
  if (!arguments.output.empty()) require_writable(arguments.output, {".npz"});
  const Model model = read_model(arguments.model, arguments.reading);
  const std::vector<Datum> inputs = gather_inputs(model.graph, arguments);
  const Program program(Region::whole(model.graph));
  const NamedResults results =
      in_file(arguments.model, [&] { return name_results(model.graph, program.run(inputs)); });
  if (!arguments.output.empty()) write_npz({results.begin(), results.end()}, arguments.output);
  for (const auto& [name, tensor] : results)
    print(fmt::format("{}: {}\n", name, to_string(tensor)));
  if (arguments.repeat > 0)
    print(
        fmt::format("median_ms: {:.3f}\n", median_milliseconds(program, inputs, arguments.repeat)));
  return Exit::done;
}

}  // namespace

Action run_command(CLI::App& command) {
  const auto arguments = std::make_shared<RunArguments>();
  command.add_option("model", arguments->model, "The model to run")->required()->type_name("FILE");
  command
      .add_option("--inputs", arguments->inputs,
                  "Its inputs (.npz); without them, seeded values are drawn")
      ->type_name("FILE");
  command.add_option("-o,--output", arguments->output, "Write its outputs (.npz)")
      ->type_name("FILE");
  command.add_option("--repeat", arguments->repeat, "Time N further runs, and print the median")
      ->check(CLI::Range(1, 1'000'000).description(""))
      ->type_name("N");
  command.add_option("--seed", arguments->seed, "Seeds the drawn inputs")->type_name("N");
  add_threads_flag(command);
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  command.footer("Example:\n  tenon run model.onnx --inputs in.npz -o out.npz");
  return [arguments] { return interpret(*arguments); };
}

}  // namespace tenon::cli
