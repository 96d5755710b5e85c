#include "tools/cli/command.h"

#include <fmt/format.h>

#include "engine/support/error.h"
#include "engine/support/files.h"
#include "kernels/threads.h"
#include "patterns/yaml/library.h"

namespace tenon::cli {

void require_writable(const std::string& path, const std::vector<std::string_view>& extensions) {
  if (std::ranges::count(extensions, std::filesystem::path(path).extension().string()) == 0)
    fail("{}: the name must end in {}", path, fmt::join(extensions, " or "));
  const OutputFile trial(path);
}

void add_json_report_flag(CLI::App& command, std::string& path) {
  const auto take = [&path](const std::string& given) {
    require_writable(path = given, {".json"});
  };
  command.add_option_function<std::string>("--report", take, "Write the result as JSON too")
      ->type_name("FILE");
}

void add_reports_flag(CLI::App& command, std::vector<std::string>& paths,
                      std::vector<std::string_view> extensions) {
  const std::string help =
      fmt::format("Write a report: {}, or .xml for JUnit", fmt::join(extensions, ", "));
  extensions.emplace_back(".xml");
  add_repeated(command, "--report", paths, help)
      ->each([extensions](const std::string& path) { require_writable(path, extensions); })
      ->type_name("FILE");
}

void add_threads_flag(CLI::App& command) {
  command
      .add_option_function<int>("--threads", kernels::set_thread_count,
                                "Threads to use; no result depends on it (default: one per CPU)")
      ->check(CLI::Range(1, 1024).description(""))
      ->type_name("N");
}

void add_stand_ins_flag(CLI::App& command, bool& stand_ins) {
  command.add_flag("--stand-ins", stand_ins,
                   "Use seeded values for constants whose data a text leaves out");
}

void add_bind_initializers_flag(CLI::App& command, bool& bind) {
  command.add_flag("--bind-initializers", bind,
                   "Turn inputs that have initializers into constants");
}

void add_packs_operand(CLI::App& command, std::vector<std::string>& packs, std::string_view help) {
  packs = shipped_packs();
  command.add_option("packs", packs, fmt::format("{} (default: all shipped packs)", help))
      ->type_name("PACK_OR_FILE");
}

void add_search_flags(CLI::App& command, std::vector<std::string>& rules,
                      std::filesystem::path& folder) {
  add_repeated(command, "--rule", rules, "Only this rule, or the rules of this move")
      ->type_name("NAME");
  folder = "counterexamples";
  command.add_option("--out", folder, "Where to save counterexamples (default: counterexamples)")
      ->each([](const std::string& path) {
        if (std::filesystem::exists(path) && !std::filesystem::is_directory(path))
          fail("{}: --out names a folder, and this is a file", path);
      })
      ->type_name("DIR");
}

}  // namespace tenon::cli
