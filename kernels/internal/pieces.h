#pragma once

#include <algorithm>

#include "kernels/budget.h"
#include "kernels/view.h"

namespace tenon::kernels {

/// Something that moves from one offset to another: a row, or the lanes of one vector.
struct Piece {
  int64_t from;
  int64_t to;
};

/// A sequence of elements stored as equally long lines: element i is at `starts[i / length] + i %
/// length`.
struct Lines {
  Extents starts;
  int64_t length;

  /// Cuts the elements [begin, end) into pieces of at most `lanes`, of which none crosses a line
  /// or, counting from `begin`, a multiple of `period`. `to` counts from `begin` too. Moved as
  /// whole vectors and in order, each piece overwrites the surplus of the one before.
  void cut(int64_t begin, int64_t end, int64_t lanes, int64_t period,
           CountedVector<Piece>& pieces) const {
    pieces.clear();
    int64_t line = begin / length;
    int64_t column = begin % length;
    int64_t boundary = period;
    for (int64_t to = 0; to < end - begin;) {
      pieces.push_back({starts[line] + column, to});
      const int64_t count = std::min({lanes, length - column, boundary - to});
      to += count;
      column += count;
      if (to == boundary) boundary += period;
      if (column == length) {
        ++line;
        column = 0;
      }
    }
  }
};

}  // namespace tenon::kernels
