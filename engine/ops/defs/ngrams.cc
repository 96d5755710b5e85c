#include <algorithm>

#include "engine/ops/defs/common/arrays.h"
#include "engine/ops/defs/common/operands.h"

namespace tenon {
namespace {

enum class Weighting : uint8_t { tf, idf, tf_idf };

Weighting ngram_weighting(const Inference& call) {
  return choice<Weighting>(call, "mode", {"TF", "IDF", "TFIDF"});
}

void infer_tf_idf(Inference& call) {
  ngram_weighting(call);
  call.require(
      count_attribute(call, "min_gram_length") <= count_attribute(call, "max_gram_length") &&
          call.integer("max_skip_count") >= 0,
      "its lengths or its skip count are out of range");
  call.require(call.has_attribute("pool_int64s") != call.has_attribute("pool_strings"),
               "it needs exactly one pool");
  const Shape columns = call.integers("ngram_indexes");
  call.require(!columns.empty() && std::ranges::min(columns) >= 0,
               "'ngram_indexes' is out of range");
  call.require(!call.has_attribute("weights") || call.reals("weights").size() == columns.size(),
               "it needs a weight for each n-gram");
  if (!shape_of_min_rank(call, 0, 1)) return;
  call.require(call.shape(0)->size() <= 2, "its input must have rank 1 or 2");
  call.output().shape.emplace(*call.shape(0)).back() = Dim(std::ranges::max(columns)) + 1;
}

/// The n-grams of the pool, which holds those of each length together.
std::vector<Shape> pooled_ngrams(const Evaluation& call) {
  const Shape pool = call.integers("pool_int64s");
  Shape bounds = call.integers("ngram_counts");
  bounds.push_back(std::ssize(pool));
  call.require(bounds.front() >= 0 && std::ranges::is_sorted(bounds),
               "'ngram_counts' is out of range");
  std::vector<Shape> ngrams;
  for (int64_t n = 1; n < std::ssize(bounds); ++n) {
    for (int64_t at = bounds[n - 1]; at + n <= bounds[n]; at += n) {
      ngrams.emplace_back(pool.begin() + at, pool.begin() + at + n);
    }
  }
  return ngrams;
}

int64_t ngram_occurrences(const Shape& ngram, std::span<const int64_t> row, int64_t max_skip) {
  const int64_t n = std::ssize(ngram), length = std::ssize(row);
  int64_t count = 0;
  for (int64_t step = 1; step <= (n == 1 ? 0 : std::min(max_skip, length)) + 1; ++step) {
    for (int64_t start = 0; start + (n - 1) * step < length; ++start) {
      int64_t matched = 0;
      while (matched < n && row[start + matched * step] == ngram[matched]) ++matched;
      count += matched == n ? 1 : 0;
    }
  }
  return count;
}

void evaluate_tf_idf(Evaluation& call) {
  const std::vector<Shape> ngrams = pooled_ngrams(call);
  const Shape columns = call.integers("ngram_indexes");
  const Indices x = counted_ints(call.input(0));
  call.require(ngrams.size() == columns.size(), "it needs an index for each n-gram");
  const Weighting weighting = ngram_weighting(call);
  const bool weighs = weighting != Weighting::tf && call.has_attribute("weights");
  if (weighs && columns != first_integers(std::ssize(columns))) {
    fail<Unsupported>("runtimes disagree on 'weights' where 'ngram_indexes' reorders");
  }
  const std::vector<float> weights =
      weighs ? call.reals("weights") : std::vector<float>(ngrams.size(), 1);
  CountedVector<double> y = output_doubles(call);
  const int64_t length = call.input(0).shape().back(), width = call.output_shape().back();
  const int64_t max_skip = call.integer("max_skip_count");
  for (size_t i = 0; i < ngrams.size(); ++i) {
    const int64_t n = std::ssize(ngrams[i]);
    if (n < call.integer("min_gram_length") || n > call.integer("max_gram_length")) continue;
    for (int64_t row = 0; row < std::ssize(y) / width; ++row) {
      const int64_t count =
          ngram_occurrences(ngrams[i], std::span(x).subspan(row * length, length), max_skip);
      double& cell = y[row * width + columns[i]];
      cell += weights[i] * static_cast<double>(count);
      if (weighting == Weighting::idf && count > 0) cell = weights[i];
    }
  }
  set_doubles(call, y);
}

}  // namespace

void define_ngrams(Registry& ops) { ops["TfIdfVectorizer"] = {infer_tf_idf, evaluate_tf_idf}; }

}  // namespace tenon
