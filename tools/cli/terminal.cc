#include "tools/cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "engine/support/error.h"

namespace tenon::cli {
namespace {

bool progress_is_shown = false;

bool is_interactive() {
  const char* terminal = std::getenv("TERM");
  return isatty(STDERR_FILENO) != 0 && !(terminal && std::string_view(terminal) == "dumb");
}

/// Names come from files, and must not command the terminal.
std::string without_controls(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(
      result, [](unsigned char c) { return std::iscntrl(c) != 0 && c != '\n' && c != '\t'; }, '?');
  return result;
}

void message(std::string_view label, int color, std::string_view text) {
  const char* no_color = std::getenv("NO_COLOR");
  const bool colored = is_interactive() && !(no_color && *no_color != '\0');
  clear_progress();
  const std::string head =
      colored ? fmt::format("\033[1;{}m{}:\033[0m", color, label) : fmt::format("{}:", label);
  std::fputs(fmt::format("{} {}\n", head, without_controls(text)).c_str(), stderr);
}

}  // namespace

void print(std::string_view text) {
  clear_progress();
  const std::string shown = isatty(STDOUT_FILENO) != 0 ? without_controls(text) : "";
  if (!shown.empty()) text = shown;
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() || std::fflush(stdout) != 0) {
    fail("cannot write to standard output: {}", std::strerror(errno));
  }
}

void report_error(std::string_view text) { message("error", 31, text); }
void warn(std::string_view text) { message("warning", 33, text); }
void note(const std::string& text) { message("note", 36, text); }

void show_progress(std::string_view line) {
  constexpr size_t kWidth = 78;
  constexpr double kSecondsBetweenRedraws = 0.05;
  static const bool interactive = is_interactive();
  static Stopwatch since_redraw;
  if (!interactive || (progress_is_shown && since_redraw.seconds() < kSecondsBetweenRedraws))
    return;
  std::fputs(fmt::format("\r\033[K{}", without_controls(line.substr(0, kWidth))).c_str(), stderr);
  progress_is_shown = true;
  since_redraw = {};
}

void clear_progress() {
  if (progress_is_shown) std::fputs("\r\033[K", stderr);
  progress_is_shown = false;
}

}  // namespace tenon::cli
