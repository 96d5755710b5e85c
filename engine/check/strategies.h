#pragma once

#include "engine/check/options.h"
#include "engine/check/sizes.h"

namespace tenon {

/// What a strategy plans its trials from.
struct Situation {
  const Features& features;
  const CheckOptions& options;
  const Generator& generator;
  const SizeSolver& solver;
  /// The original gave evidence on this, in so many elements, with so much work.
  const Recipe& base;
  int64_t evidence, work;
};

/// One way to draw sizes and values that ordinary draws would miss.
struct Strategy {
  enum class Kind : uint8_t {
    /// A rule that fails here is wrong.
    general,
    /// As `general`, and all that it can find would also show in exact arithmetic.
    algebra,
    /// A sound rule may fail here, and is then unsafe where such values can come.
    edge_case,
    /// As `edge_case`, and only overflow and underflow are looked for.
    range,
  };
  std::string_view name;
  bool (*is_called_for)(const Situation&);
  void (*plan)(const Situation&, std::vector<Recipe>& trials);
  Kind kind = Kind::general;

  bool tries_edge_cases() const { return kind == Kind::edge_case || kind == Kind::range; }
};

inline constexpr std::string_view kEmptyAxes = "empty axes";

/// In the order in which they are tried. That of `kEmptyAxes` is the last.
std::span<const Strategy> strategies();

}  // namespace tenon
