#include "tools/cli/terminal.h"

#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <mutex>
#include <system_error>
#include <thread>
#include <utility>

#include "engine/support/error.h"

namespace tenon::cli {
namespace {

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

const Stopwatch since_start;

/// The progress line, and the thread that shows it while the others are busy.
class Progress {
 public:
  /// Never destroyed, since threads may still use it during std::exit.
  static Progress& instance() {
    static Progress& progress = *new Progress;
    return progress;
  }

  void set(std::string_view line, bool draws_at_once) {
    constexpr double kSecondsBetweenRedraws = 0.05;
    const std::lock_guard lock(mutex_);
    line_ = line;
    if (!std::exchange(has_ticker_, true)) start_ticker();
    if (interactive_ && draws_at_once &&
        (!is_drawn_ || since_start.seconds() >= drawn_at_ + kSecondsBetweenRedraws))
      draw();
  }

  void clear() {
    const std::lock_guard lock(mutex_);
    line_.clear();
    erase();
  }

  /// Keeps the line out of the way of other output. Waiting for a pager does not count as work.
  template <class Write>
  void make_way_for(const Write& write) {
    const std::lock_guard lock(mutex_);
    erase();
    const Stopwatch waited;
    write();
    next_tick_ += waited.seconds();
  }

 private:
  static constexpr double kQuietSeconds = 2, kSecondsBetweenLogLines = 3;

  void start_ticker() try {
    std::atexit([] { instance().clear(); });
    std::thread([this] {
      while (true) std::this_thread::sleep_for(std::chrono::duration<double>(tick()));
    }).detach();
  } catch (const std::system_error&) {
    return;  // at the limit on threads, the work matters more than its progress
  }

  /// Returns the seconds until it should be called again.
  double tick() {
    constexpr double kSecondsBetweenLooks = 0.25;
    const std::lock_guard lock(mutex_);
    const double now = since_start.seconds();
    if (now < next_tick_) return next_tick_ - now;
    if (!line_.empty()) {
      draw();
      next_tick_ = now + (interactive_ ? 1 : kSecondsBetweenLogLines);
    }
    return kSecondsBetweenLooks;
  }

  void draw() {
    constexpr size_t kWidth = 78;
    drawn_at_ = since_start.seconds();
    std::string text = without_controls(line_);
    std::ranges::replace(text, '\n', ' ');
    if (drawn_at_ >= kQuietSeconds) text = fmt::format("[{:.0f} s] {}", drawn_at_, text);
    std::fputs((interactive_ ? "\r\033[K" + text.substr(0, kWidth) : text + "\n").c_str(), stderr);
    is_drawn_ = interactive_;
  }

  void erase() {
    if (std::exchange(is_drawn_, false)) std::fputs("\r\033[K", stderr);
  }

  const bool interactive_ = is_interactive();
  std::mutex mutex_;
  std::string line_;
  bool has_ticker_ = false, is_drawn_ = false;
  double drawn_at_ = 0, next_tick_ = kQuietSeconds;
};

void message(std::string_view label, int color, std::string_view text) {
  const char* no_color = std::getenv("NO_COLOR");
  const bool colored = is_interactive() && !(no_color && *no_color != '\0');
  const std::string head =
      colored ? fmt::format("\033[1;{}m{}:\033[0m", color, label) : fmt::format("{}:", label);
  const std::string line = fmt::format("{} {}\n", head, without_controls(text));
  Progress::instance().make_way_for([&] { std::fputs(line.c_str(), stderr); });
}

}  // namespace

void print(std::string_view text) {
  const std::string shown = isatty(STDOUT_FILENO) != 0 ? without_controls(text) : "";
  if (!shown.empty()) text = shown;
  Progress::instance().make_way_for([&] {
    if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
        std::fflush(stdout) != 0) {
      fail("cannot write to standard output: {}", std::strerror(errno));
    }
  });
}

void report_error(std::string_view text) {
  clear_progress();
  message("error", 31, text);
}

void warn(std::string_view text) { message("warning", 33, text); }
void note(const std::string& text) { message("note", 36, text); }

void show_progress(std::string_view line) { Progress::instance().set(line, true); }
void show_progress_if_slow(std::string_view line) { Progress::instance().set(line, false); }
void clear_progress() { Progress::instance().clear(); }

}  // namespace tenon::cli
