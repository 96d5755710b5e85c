#include "engine/formats/relay/layout.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <deque>

#include "engine/support/error.h"

namespace tenon::relay {
namespace {

std::optional<Dim> exact_quotient(const Dim& a, const Dim& b) {
  const Dim quotient = floor_div(a, b);
  return quotient * b == a ? std::optional(quotient) : std::nullopt;
}

/// The elements of a rearranged tensor are those that nested loops, one for each run, visit in the
/// original.
struct Run {
  Dim extent;
  Dim stride;
};

/// Takes the outer runs that make up one axis, cutting one in two if need be.
std::optional<std::vector<Run>> take_axis(std::deque<Run>& runs, Dim extent) {
  std::vector<Run> taken;
  while (extent != 1) {
    if (runs.empty()) return std::nullopt;
    Run& outer = runs.front();
    if (const std::optional<Dim> left = exact_quotient(extent, outer.extent)) {
      extent = *left;
      taken.push_back(outer);
      runs.pop_front();
    } else if (const std::optional<Dim> inner = exact_quotient(outer.extent, extent)) {
      taken.push_back({extent, outer.stride * *inner});
      outer.extent = *inner;
      break;
    } else {
      return std::nullopt;
    }
  }
  return taken;
}

void append_run(std::deque<Run>& runs, Run run) {
  if (!runs.empty() && runs.back().stride == run.extent * run.stride) {
    run.extent = run.extent * runs.back().extent;
    runs.pop_back();
  }
  runs.push_back(run);
}

Step transposing(const Dims& shape, Ints perm) {
  Dims result;
  for (const int64_t axis : perm) result.push_back(shape[axis]);
  return {std::move(result), std::move(perm)};
}

char inner_letter(char axis) { return static_cast<char>(std::tolower(axis)); }

/// "NCcHW" for a block on the second axis of "NCHW".
std::string split_letters(const std::string& plain, const Ints& blocks) {
  std::string letters;
  for (size_t axis = 0; axis < plain.size(); ++axis) {
    letters += plain[axis];
    if (blocks[axis] != 0) letters += inner_letter(plain[axis]);
  }
  return letters;
}

}  // namespace

Ints inverse_of(const Ints& perm) {
  Ints inverse(perm.size());
  for (size_t i = 0; i < perm.size(); ++i) inverse[perm[i]] = static_cast<int64_t>(i);
  return inverse;
}

Ints moving_axis(int64_t rank, int64_t from, int64_t to) {
  Ints perm = first_integers(rank);
  perm.erase(perm.begin() + from);
  perm.insert(perm.begin() + to, from);
  return perm;
}

bool keeps_order(Dims shape, const Steps& steps) {
  std::deque<Run> runs{{product(shape), 1}};
  for (const Step& step : steps) {
    if (!step.perm.empty()) {
      std::vector<std::vector<Run>> axes;
      for (const Dim& extent : shape) {
        std::optional<std::vector<Run>> axis = take_axis(runs, extent);
        if (!axis) return false;
        axes.push_back(std::move(*axis));
      }
      runs.clear();
      for (const int64_t axis : step.perm) {
        for (const Run& run : axes[axis]) append_run(runs, run);
      }
    }
    shape = step.shape;
  }
  return runs.size() <= 1;
}

std::optional<Ints> reshape_operand(const Dims& from, const Dims& to) {
  Ints operand;
  for (size_t i = 0; i < to.size(); ++i) {
    const bool is_copied = i < from.size() && from[i] == to[i];
    const int64_t number = to[i].as_number().value_or(0);
    operand.push_back(number > 0 ? number : is_copied ? 0 : -1);
  }
  return std::ranges::count(operand, -1) <= 1 ? std::optional(operand) : std::nullopt;
}

Layout::Layout(std::string name, std::string plain)
    : name_(std::move(name)), plain_(std::move(plain)), blocks_(plain_.size()) {
  std::string letters;
  const char* end = name_.data() + name_.size();
  for (const char* next = name_.data(); next < end; ++next) {
    int32_t block = 0;
    const char* letter = std::from_chars(next, end, block).ptr;
    const auto axis = std::ranges::find(plain_, *letter, inner_letter);
    if (block > 0 && axis != plain_.end()) {
      blocks_[axis - plain_.begin()] = block;
      next = letter;
    }
    letters += *next;
  }
  const std::string split = split_letters(plain_, blocks_);
  if (!std::ranges::is_permutation(letters, split)) {
    fail<InvalidOp>("\"{}\" is not a layout of the axes {}", name_, plain_);
  }
  for (const char letter : letters) perm_.push_back(static_cast<int64_t>(split.find(letter)));
}

Layout Layout::from_perm(const std::string& plain, const Ints& blocks, const Ints& perm) {
  const std::string split = split_letters(plain, blocks);
  std::string name;
  for (const int64_t axis : perm) {
    if (std::islower(split[axis])) name += std::to_string(blocks[plain.find(split[axis - 1])]);
    name += split[axis];
  }
  return {name, plain};
}

int64_t Layout::position(int64_t axis) const { return inverse_of(perm_)[axis]; }

Steps Layout::unpacking(const Dims& packed) const {
  if (packed.size() != perm_.size()) {
    fail<InvalidOp>("layout {} has {} axes, but the shape is {}", name_, perm_.size(),
                    to_string(packed));
  }
  const Step transpose = transposing(packed, inverse_of(perm_));
  Dims plain;
  auto extent = transpose.shape.begin();
  for (const int64_t block : blocks_) {
    plain.push_back(*extent++ * std::max<int64_t>(block, 1));
    if (block != 0 && differ(*extent++, block)) {
      fail<InvalidOp>("shape {} lacks the blocks of layout {}", to_string(packed), name_);
    }
  }
  Steps steps;
  if (!std::ranges::is_sorted(perm_)) steps.push_back(transpose);
  if (is_blocked()) steps.push_back({plain});
  return steps;
}

std::optional<Steps> Layout::packing(const Dims& plain, bool broadcasts) const {
  if (plain.size() != plain_.size()) return std::nullopt;
  Dims split;
  for (size_t axis = 0; axis < plain.size(); ++axis) {
    split.push_back(plain[axis]);
    if (blocks_[axis] == 0) continue;
    const Dim block = broadcasts && plain[axis] == 1 ? 1 : blocks_[axis];
    const std::optional<Dim> count = exact_quotient(plain[axis], block);
    if (!count) return std::nullopt;
    split.back() = *count;
    split.push_back(block);
  }
  Steps steps;
  if (is_blocked()) steps.push_back({split});
  if (!std::ranges::is_sorted(perm_)) steps.push_back(transposing(split, perm_));
  return steps;
}

std::string plain_data_layout(size_t spatial_rank) {
  return "NC" + std::string("DHW").substr(3 - spatial_rank);
}

std::string plain_kernel_layout(size_t spatial_rank, bool is_transposed) {
  return plain_data_layout(spatial_rank).replace(0, 2, is_transposed ? "IO" : "OI");
}

}  // namespace tenon::relay
