#include "engine/support/source.h"

#include <algorithm>
#include <cctype>

#include "engine/support/error.h"

namespace tenon {
namespace {

size_t count_characters(std::string_view utf8) {
  return std::ranges::count_if(utf8, [](char c) { return (c & 0xC0) != 0x80; });
}

}  // namespace

Source::Source(std::string name, std::string_view text) : name_(std::move(name)) {
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF")) {
    fail("{}: the file is UTF-16; save it as UTF-8", name_);
  }
  if (const size_t nul = text.find('\0'); nul != std::string_view::npos) {
    fail("{}: not UTF-8 text: byte {} is zero", name_, nul);
  }
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  text_.reserve(text.size());
  for (size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '\r') {
      text_ += text[i];
    } else if (!text.substr(i + 1).starts_with('\n')) {
      text_ += '\n';
    }
  }
}

size_t Source::line_start(size_t offset) const {
  return offset == 0 ? 0 : text_.rfind('\n', offset - 1) + 1;
}

std::string Source::place(size_t offset) const {
  offset = std::min(offset, text_.size());
  const std::string_view before = std::string_view(text_).substr(0, offset);
  return fmt::format("{}:{}:{}", name_, std::ranges::count(before, '\n') + 1,
                     count_characters(before.substr(line_start(offset))) + 1);
}

std::string Source::cite(size_t offset, std::string_view message) const {
  constexpr size_t kContext = 120;  // a line of weights can be megabytes long
  offset = std::min(offset, text_.size());
  size_t begin = std::max(line_start(offset), offset - std::min(offset, kContext));
  size_t end = std::min({text_.find('\n', offset), text_.size(), offset + kContext});
  while (begin < offset && (text_[begin] & 0xC0) == 0x80) ++begin;
  while (end > offset && (text_[end] & 0xC0) == 0x80) --end;
  std::string line = text_.substr(begin, end - begin);
  std::ranges::replace_if(
      line, [](unsigned char c) { return std::iscntrl(c) != 0; }, ' ');
  const size_t column = count_characters(std::string_view(line).substr(0, offset - begin));
  return fmt::format("{}: {}\n  {}\n  {}^", place(offset), message, line, std::string(column, ' '));
}

void Source::fail_at(size_t offset, std::string_view message) const {
  throw Error(cite(offset, message));
}

}  // namespace tenon
