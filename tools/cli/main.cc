#include <new>

#include "engine/support/error.h"
#include "engine/support/words.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"

/// Read by jemalloc. With huge pages, a large graph takes far fewer faults and TLB misses.
extern "C" {
const char* malloc_conf = "thp:always,narenas:2";
}

namespace tenon::cli {
namespace {

struct Command {
  const char* name;
  const char* summary;
  Action (*define)(CLI::App&);
};

constexpr Command kCommands[] = {
    {"opt", "Optimise models with rule packs, checking every rewrite", opt_command},
    {"check", "Compare two models, and find where they first differ", check_command},

    {"run", "Run a model on the interpreter", run_command},
    {"show", "Print a model, or draw it for Graphviz", show_command},
    {"convert", "Write a model in another format", convert_command},
    {"extract", "Cut a part out of a model", extract_command},

    {"match", "List the matches of a pattern in a model", match_command},
    {"explain", "Say why a rule does not fire on a model", explain_command},
    {"test", "Run the examples beside rules", test_command},
    {"lint", "Find mistakes in rules without a model", lint_command},
    {"rules", "List rule packs and their rules", rules_command},
    {"fuzz", "Search for graphs on which rules are wrong", fuzz_command},
    {"prove", "Prove rules right for all sizes and data, up to a rank", prove_command},
    {"completion", "Print a script that lets a shell complete these commands", completion_command},
};

/// A script whose variable is unset must not seem to have done its work.
void refuse_empty_values(CLI::App& command) {
  const auto check = [](const std::string& value) -> std::string {
    return value.empty() ? "the value is empty" : "";
  };
  for (CLI::Option* option : command.get_options()) {
    if (option->get_expected_min() > 0) option->check(check);
  }
}

Exit dispatch(int argc, char** argv) {
  CLI::App app(
      "Tenon rewrites tensor graphs with YAML rules, and checks every rewrite numerically.",
      "tenon");
  app.set_version_flag("--version", "tenon " TENON_VERSION);
  app.require_subcommand(0, 1);
  app.footer(
      "Formats follow the extension: .onnx, .onnxtxt, .relay; tensors are .npz.\n"
      "Exit status: 0 done, 1 a finding about the graphs or rules, 2 bad usage or input.");
  std::map<std::string, Action> actions;
  std::vector<std::string> names;
  for (const Command& command : kCommands) {
    CLI::App& own = *app.add_subcommand(command.name, command.summary)->footer("");
    actions[command.name] = command.define(own);
    refuse_empty_values(own);
    names.emplace_back(command.name);
  }
  if (argc > 1 && argv[1][0] != '-' && !actions.contains(argv[1])) {
    fail("unknown command '{}'{}", argv[1], suggestion(argv[1], names));
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return Exit::done;
  } catch (const CLI::ParseError& error) {
    fail("{}; --help lists the arguments", error.what());
  }
  if (app.get_subcommands().empty()) {
    std::fputs(app.help().c_str(), stderr);
    return Exit::bad_input;
  }
  const std::string& name = app.get_subcommands().front()->get_name();
  show_progress_if_slow(fmt::format("running 'tenon {}'", name));
  return actions.at(name)();
}

}  // namespace
}  // namespace tenon::cli

int main(int argc, char** argv) {
  try {
    return static_cast<int>(tenon::cli::dispatch(argc, argv));
  } catch (const std::bad_alloc&) {
    tenon::cli::report_error("out of memory");
  } catch (const std::exception& error) {
    tenon::cli::report_error(error.what());
  }
  return static_cast<int>(tenon::cli::Exit::bad_input);
}
