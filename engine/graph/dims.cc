#include <fmt/format.h>

#include <algorithm>

#include "engine/graph/dim.h"
#include "engine/support/error.h"

namespace tenon {

Dims to_dims(const std::vector<int64_t>& numbers) { return {numbers.begin(), numbers.end()}; }

std::optional<std::vector<int64_t>> to_numbers(const Dims& dims) {
  if (!std::ranges::all_of(dims, [](Dim dim) { return dim.is_number(); })) return std::nullopt;
  std::vector<int64_t> numbers(dims.size());
  std::ranges::transform(dims, numbers.begin(), [](Dim dim) { return dim.number(); });
  return numbers;
}

Dim product(const Dims& dims) {
  Dim total = 1;
  for (const Dim& dim : dims) total = total * dim;
  return total;
}

Dims broadcast(const Dims& a, const Dims& b) {
  const Dims& shorter = a.size() < b.size() ? a : b;
  Dims result = a.size() < b.size() ? b : a;
  const size_t offset = result.size() - shorter.size();
  for (size_t i = 0; i < shorter.size(); ++i) {
    Dim& dim = result[offset + i];
    const Dim& other = shorter[i];
    if (dim.is_number() && other.is_number() && dim != other && dim != 1 && other != 1) {
      fail<InvalidOp>("shapes {} and {} do not broadcast", to_string(a), to_string(b));
    }
    dim = broadcast(dim, other);
  }
  return result;
}

std::string to_string(const Dims& dims) {
  std::vector<std::string> parts(dims.size());
  std::ranges::transform(dims, parts.begin(), [](const Dim& dim) { return to_string(dim); });
  return fmt::format("[{}]", fmt::join(parts, ","));
}

}  // namespace tenon
