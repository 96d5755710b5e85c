// What libFuzzer calls. $TENON_FUZZ_TARGET names the target.

#include <algorithm>
#include <array>
#include <cctype>
#include <cstdlib>
#include <string>
#include <vector>

#include "engine/support/random.h"
#include "kernels/threads.h"
#include "tests/libfuzzer/targets.h"

extern "C" size_t LLVMFuzzerMutate(char* data, size_t size, size_t max_size);

namespace tenon {
namespace {

std::string_view chosen_target() {
  const char* name = std::getenv("TENON_FUZZ_TARGET");
  return name ? name : "onnx_text";
}

bool is_word_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_' || c == '-';
}
bool is_number(std::string_view word) {
  return std::isdigit(static_cast<unsigned char>(word[word.size() > 1 && word[0] == '-'])) != 0;
}

std::vector<std::string_view> words_of(std::string_view text, bool numbers) {
  std::vector<std::string_view> words;
  for (const auto* end = text.begin(); end != text.end();) {
    const auto* start = std::find_if(end, text.end(), is_word_character);
    end = std::find_if_not(start, text.end(), is_word_character);
    if (start != end && is_number({start, end}) == numbers) words.emplace_back(start, end);
  }
  return words;
}

/// Changes one number or name. Unlike most changes of bytes, this gets past the parser.
std::string with_another_word(std::string_view text, Random& random) {
  static constexpr std::array kEdges = {
      "2147483647",          "-2147483648",          "4294967296", "4611686018427387904",
      "9223372036854775807", "-9223372036854775808", "1e38",       "1e-40"};
  static constexpr std::array kNames = {"float", "float16", "double", "int64", "int32",  "int8",
                                        "uint8", "uint64",  "int4",   "bool",  "string", "\"\""};
  const bool numbers = random.chance(0.65);
  const std::vector<std::string_view> words = words_of(text, numbers);
  if (words.empty()) return std::string(text);
  const std::string_view old = random.pick(words);
  const auto at = static_cast<size_t>(old.data() - text.data());
  if (random.chance(0.15)) {
    const bool is_listed = text.substr(at + old.size()).starts_with(',');
    if (is_listed && random.chance(0.5)) return std::string(text).erase(at, old.size() + 1);
    return std::string(text).insert(at, std::string(random.pick(words)) + ",");
  }
  std::string fresh(random.pick(words));
  if (!numbers) {
    if (random.chance(0.2)) fresh = random.pick(kNames);
  } else if (random.chance(0.9)) {
    fresh = random.chance(0.5) ? random.pick(kEdges) : std::to_string(random.integer(-2, 3));
  } else {
    fresh = random.pick(std::array{"N", "nan", "inf"});
  }
  return std::string(text).replace(at, old.size(), fresh);
}

}  // namespace
}  // namespace tenon

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) {
  tenon::kernels::set_thread_count(1);
  tenon::run_fuzz_target(tenon::chosen_target(), {data, size});
  return 0;
}

extern "C" size_t LLVMFuzzerCustomMutator(char* data, size_t size, size_t max_size, unsigned seed) {
  tenon::Random random(seed);
  if (tenon::chosen_target() == "onnx" || random.chance(0.3))
    return LLVMFuzzerMutate(data, size, max_size);
  return tenon::with_another_word({data, size}, random).copy(data, max_size);
}
