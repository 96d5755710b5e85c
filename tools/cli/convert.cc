#include "engine/formats/model_file.h"
#include "engine/optimize/preparation.h"
#include "tools/cli/arrays.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

namespace tenon::cli {

Action convert_command(CLI::App& command) {
  struct Arguments {
    std::string input, output, bind;
    ReadOptions reading;
  };
  const auto arguments = std::make_shared<Arguments>();
  command.add_option("model", arguments->input, "The model to read")->required()->type_name("FILE");
  command
      .add_option("output,-o,--output", arguments->output,
                  "The file to write: .onnx, .onnxtxt or .relay")
      ->required()
      ->type_name("FILE");
  command.add_option("--bind", arguments->bind, "Turn the inputs named in an .npz into constants")
      ->type_name("FILE");
  add_stand_ins_flag(command, arguments->reading.stand_ins);
  command.footer("Example:\n  tenon convert model.onnx -o model.onnxtxt");
  return [arguments] {
    require_writable_model_path(arguments->output);
    Model model = read_model(arguments->input, arguments->reading);
    if (!arguments->bind.empty())
      bind_inputs(model, read_arrays_for(model.graph, arguments->bind), note);
    write_model(model, arguments->output, note);
    return Exit::done;
  };
}

}  // namespace tenon::cli
