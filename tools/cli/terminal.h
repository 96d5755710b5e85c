#pragma once

#include <chrono>
#include <string>
#include <string_view>

// Results go to standard output; progress and messages go to standard error.
namespace tenon::cli {

/// Throws Error if standard output cannot take it.
void print(std::string_view text);

void report_error(std::string_view message);
void warn(std::string_view message);
void note(const std::string& message);

/// Says what the command is doing. It is cheap, and any thread may call it. On a terminal the line
/// is redrawn in place, and other output erases it first. Elsewhere the latest line is printed once
/// the command has run for two seconds, and then every few, whether or not more calls come.
void show_progress(std::string_view line);
/// As `show_progress`, but a terminal too shows nothing for the first two seconds.
void show_progress_if_slow(std::string_view line);
/// Nothing is shown until the next line is given.
void clear_progress();

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

}  // namespace tenon::cli
