#pragma once

#include <string>
#include <string_view>

namespace tenon {

/// A text that a parser reads, and the name by which messages cite it.
class Source {
 public:
  /// Drops a UTF-8 byte order mark and the CR of each CRLF. Refuses UTF-16 and binary data.
  Source(std::string name, std::string_view text);

  const std::string& name() const { return name_; }
  const std::string& text() const { return text_; }

  /// "name:line:column"
  std::string place(size_t offset) const;
  /// The place and `message`, then the line itself with a caret under `offset`.
  std::string cite(size_t offset, std::string_view message) const;
  [[noreturn]] void fail_at(size_t offset, std::string_view message) const;

 private:
  size_t line_start(size_t offset) const;

  std::string name_;
  std::string text_;
};

}  // namespace tenon
