#include <fmt/format.h>

#include <boost/algorithm/string/replace.hpp>

#include "patterns/yaml/library.h"
#include "tools/cli/command.h"
#include "tools/cli/terminal.h"
#include "tools/report/shell.h"

namespace tenon::cli {
namespace {

/// What a shell may offer as an argument.
struct Candidates {
  std::vector<std::string> words;
  bool files = false;

  /// Reads them off the name that the help gives the argument, such as FILE or {bash,fish,zsh}.
  void add(const CLI::Option& option) {
    const std::string type = option.get_type_name();
    const auto mentions = [&](const char* word) { return type.find(word) != std::string::npos; };
    files = files || mentions("FILE") || mentions("DIR");
    if (mentions("PACK")) words = shipped_packs();
    if (mentions("TARGET")) words = shipped_targets();
    if (mentions("{")) {
      const size_t start = type.find('{') + 1;
      words = CLI::detail::split(type.substr(start, type.find('}') - start), ',');
    }
  }
};

struct FlagOutline {
  /// With their dashes.
  std::vector<std::string> names;
  std::string help;
  /// Absent if it takes no argument.
  std::optional<Candidates> argument;
};

struct CommandOutline {
  std::string name, help;
  std::vector<FlagOutline> flags;
  Candidates operands;
};

CommandOutline outline_of(const CLI::App& command) {
  CommandOutline outline{command.get_name(), command.get_description()};
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_positional()) outline.operands.add(*option);
    if (!option->nonpositional()) continue;
    FlagOutline& flag = outline.flags.emplace_back();
    for (const std::string& name : option->get_snames()) flag.names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) flag.names.push_back("--" + name);
    flag.help = option->get_description();
    if (option->get_items_expected_max() > 0) flag.argument.emplace().add(*option);
  }
  return outline;
}

std::string bash_offer(const Candidates& candidates) {
  return fmt::format("words='{}' files={}", fmt::join(candidates.words, " "), candidates.files);
}

std::string bash_script(const CommandOutline& top, const std::vector<CommandOutline>& commands) {
  std::string cases;
  const auto add_cases = [&](const CommandOutline& command, const std::string& name) {
    Candidates flags;
    for (const FlagOutline& flag : command.flags) {
      for (const std::string& spelling : flag.names) {
        flags.words.push_back(spelling);
        if (flag.argument)
          cases += fmt::format("    {},{},*) {} ;;\n", name, spelling, bash_offer(*flag.argument));
      }
    }
    cases += fmt::format("    {0},*,-*) {1} ;;\n    {0},*) {2} ;;\n", name, bash_offer(flags),
                         bash_offer(command.operands));
  };
  add_cases(top, "");
  for (const CommandOutline& command : commands) add_cases(command, command.name);
  return fmt::format(R"sh(_tenon() {{
  local command= current=$2 previous=$3 words= files=false
  ((COMP_CWORD > 1)) && command=${{COMP_WORDS[1]}}
  [[ $previous == = ]] && previous=${{COMP_WORDS[COMP_CWORD - 2]}}
  case $command,$previous,$current in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current"; $files && compgen -f -- "$current")
}}
complete -o filenames -F _tenon tenon
)sh",
                     cases);
}

std::string fish_offer(const Candidates& candidates) {
  return fmt::format("{} -a '{}'", candidates.files ? "-F" : "-f",
                     fmt::join(candidates.words, " "));
}

std::string fish_script(const CommandOutline& top, const std::vector<CommandOutline>& commands) {
  std::string script;
  const auto add = [&](const std::string& condition, const std::string& rest) {
    script += fmt::format("complete -c tenon -n '{}' {}\n", condition, rest);
  };
  const auto add_flags = [&](const std::string& condition, const CommandOutline& command) {
    for (const FlagOutline& flag : command.flags) {
      std::string rest;
      for (const std::string& name : flag.names)
        rest +=
            name.starts_with("--") ? "-l " + name.substr(2) + " " : "-s " + name.substr(1) + " ";
      if (flag.argument) rest += "-r " + fish_offer(*flag.argument) + " ";
      add(condition, rest + "-d " + shell_word(flag.help));
    }
  };
  add_flags("__fish_use_subcommand", top);
  for (const CommandOutline& command : commands) {
    add("__fish_use_subcommand",
        fmt::format("-f -a {} -d {}", command.name, shell_word(command.help)));
    const std::string condition = fmt::format("contains -- {} (commandline -opc)[2]", command.name);
    add(condition, fish_offer(command.operands));
    add_flags(condition, command);
  }
  return script;
}

/// The message and action that end a specification of zsh's _arguments.
std::string zsh_offer(const Candidates& candidates) {
  if (candidates.words.empty()) return candidates.files ? ":file:_files" : ":value: ";
  return fmt::format(":value:{{compadd {}{}}}", fmt::join(candidates.words, " "),
                     candidates.files ? "; _files" : "");
}

std::string zsh_flags(const CommandOutline& command) {
  std::string specifications;
  for (const FlagOutline& flag : command.flags) {
    const std::string help = boost::replace_all_copy(flag.help, "]", "\\]");
    for (const std::string& name : flag.names) {
      const bool joins = flag.argument && name.starts_with("--");
      specifications +=
          " \\\n      " + shell_word(fmt::format("*{}{}[{}]{}", name, joins ? "=" : "", help,
                                                 flag.argument ? zsh_offer(*flag.argument) : ""));
    }
  }
  return specifications;
}

std::string zsh_script(const CommandOutline& top, const std::vector<CommandOutline>& commands) {
  std::string summaries, cases;
  for (const CommandOutline& command : commands) {
    summaries += "    " + shell_word(command.name + ":" + command.help) + "\n";
    cases += fmt::format("    {}) _arguments {}{} ;;\n", command.name,
                         shell_word("*" + zsh_offer(command.operands)), zsh_flags(command));
  }
  return fmt::format(R"sh(#compdef tenon
if ((CURRENT == 2)); then
  local -a summaries=(
{}  )
  _arguments ':command:{{_describe command summaries}}'{}
else
  shift words
  ((CURRENT--))
  case $words[1] in
{}  esac
fi
)sh",
                     summaries, zsh_flags(top), cases);
}

}  // namespace

Action completion_command(CLI::App& command) {
  static const std::map<std::string, decltype(&bash_script)> kWriters = {
      {"bash", bash_script}, {"fish", fish_script}, {"zsh", zsh_script}};
  const auto shell = std::make_shared<std::string>();
  command.add_option("shell", *shell, "The shell to write it for")
      ->required()
      ->check(CLI::IsMember(kWriters))
      ->type_name("SHELL");
  command.footer("Example:\n  source <(tenon completion bash)");
  return [shell, &app = std::as_const(*command.get_parent())] {
    CommandOutline top = outline_of(app);
    std::vector<CommandOutline> commands;
    for (const CLI::App* each : app.get_subcommands({})) {
      commands.push_back(outline_of(*each));
      top.operands.words.push_back(each->get_name());
    }
    print(kWriters.at(*shell)(top, commands));
    return Exit::done;
  };
}

}  // namespace tenon::cli
