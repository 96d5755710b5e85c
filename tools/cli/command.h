#pragma once

#include <CLI/CLI.hpp>
#include <functional>

namespace tenon::cli {

enum class Exit : uint8_t {
  done,
  /// The command worked, and found something wrong with the graphs or rules.
  finding,
  bad_input,
};

/// A command's file has one `Action NAME_command(CLI::App&)`, which declares its flags.
using Action = std::function<Exit()>;

Action opt_command(CLI::App& command);
Action check_command(CLI::App& command);
Action run_command(CLI::App& command);
Action show_command(CLI::App& command);
Action convert_command(CLI::App& command);
Action extract_command(CLI::App& command);
Action rules_command(CLI::App& command);
Action fuzz_command(CLI::App& command);
Action prove_command(CLI::App& command);
Action completion_command(CLI::App& command);
Action test_command(CLI::App& command);
Action lint_command(CLI::App& command);
Action match_command(CLI::App& command);
Action explain_command(CLI::App& command);

/// Refuses, before any work is done, a name with another extension or in no writable place.
void require_writable(const std::string& path, const std::vector<std::string_view>& extensions);

// Flags that several commands share.

/// `--report FILE.json`, which is refused at once if it cannot be written.
void add_json_report_flag(CLI::App& command, std::string& path);
/// `--report FILE`, repeated, with .xml or one of `extensions`. Each is refused at once likewise.
void add_reports_flag(CLI::App& command, std::vector<std::string>& paths,
                      std::vector<std::string_view> extensions);
void add_threads_flag(CLI::App& command);
void add_stand_ins_flag(CLI::App& command, bool& stand_ins);
void add_bind_initializers_flag(CLI::App& command, bool& bind);
/// The operands of a command that works on all shipped packs unless it is given some.
void add_packs_operand(CLI::App& command, std::vector<std::string>& packs, std::string_view help);
/// `--rule` and `--out`, of the commands that search for counterexamples.
void add_search_flags(CLI::App& command, std::vector<std::string>& rules,
                      std::filesystem::path& folder);

/// An option that may be repeated, and takes one value each time.
template <class T>
CLI::Option* add_repeated(CLI::App& command, std::string name, std::vector<T>& values,
                          std::string help) {
  return command.add_option(std::move(name), values, std::move(help))->allow_extra_args(false);
}

}  // namespace tenon::cli
