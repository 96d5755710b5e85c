#pragma once

#include <algorithm>
#include <cmath>
#include <map>

#include "engine/graph/tensor.h"
#include "engine/symbolic/algebra.h"

namespace tenon::symbolic {

/// Works out a term in doubles, with no simplification and no solver. A truth is 0 or 1.
class NumericValue {
 public:
  /// By the names of their reads.
  std::map<std::string, std::pair<Shape, std::vector<double>>> tensors;

  double operator()(Ref node) {
    using enum TermNode::Kind;
    const auto child = [&](size_t i) { return (*this)(node->children[i]); };
    double total = 1;
    switch (node->kind) {
      case sum: return add_up(node);
      case product:
        for (size_t i = 0; i < node->children.size(); ++i) {
          if (node->children[i]->kind == indicator && child(i) == 0) return 0;
          total *= std::pow(child(i), node->numbers[i]);
        }
        return total;
      case bound: return indices_.at(node->numbers);
      case read: return element(node);
      case opaque: return function(node);
      case floor: return std::floor(child(0));
      case abs: return std::abs(child(0));
      case exp: return std::exp(child(0));
      case log: return std::log(child(0));
      case sqrt: return std::sqrt(child(0));
      case wrap: return wrap_around(child(0), child(1), child(2));
      case indicator:
      case group: return child(0);
      case choice: return child(child(0) != 0 ? 1 : 2);
      case quotient: return std::floor(child(0) / child(1));
      case reduction: return reduce(node);
      case zero: return child(0) == 0 ? 1 : 0;
      case nonpositive: return child(0) <= 0 ? 1 : 0;
      case negation: return 1 - child(0);
      case conjunction:
        for (size_t i = 0; i < node->children.size() && total != 0; ++i) total = child(i);
        return total;
      default: throw Unmodelled{"an unknown"};
    }
  }

 private:
  /// NaN if its terms cancel so far that doubles cannot tell what is left.
  double add_up(Ref sum) {
    double total = 0, largest = 0;
    for (size_t i = 0; i < sum->children.size(); ++i) {
      const double term = sum->coefficients[i].to_double() * (*this)(sum->children[i]);
      total += term;
      largest = std::max(largest, std::abs(term));
    }
    return !sum->sort.is_integer && largest > 1e10 * std::max(1.0, std::abs(total)) ? NAN : total;
  }

  static double wrap_around(double value, double lowest, double count) {
    if (value >= lowest && value < lowest + count) return value;
    if (std::abs(value) > 0x1p52 || count > 0x1p52) throw Unmodelled{"a long integer"};
    return value - std::floor((value - lowest) / count) * count;
  }

  /// A read out of range is always multiplied by 0.
  double element(Ref read) {
    const auto& [shape, values] = tensors.at(read->name);
    int64_t flat = 0;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      const auto position = static_cast<int64_t>((*this)(read->children[axis]));
      if (position < 0 || position >= shape[axis]) return 1;
      flat = flat * shape[axis] + position;
    }
    return values[flat];
  }

  double function(Ref call) {
    static const std::map<std::string, double (*)(double)> kKnown = {
        {"erf", std::erf},    {"tanh", std::tanh},   {"sin", std::sin},     {"cos", std::cos},
        {"tan", std::tan},    {"sinh", std::sinh},   {"cosh", std::cosh},   {"atan", std::atan},
        {"asin", std::asin},  {"asinh", std::asinh}, {"atanh", std::atanh}, {"acos", std::acos},
        {"acosh", std::acosh}};
    if (!kKnown.contains(call->name)) throw Unmodelled{call->name};
    return kKnown.at(call->name)((*this)(call->children[0]));
  }

  void gather_terms(Ref reduction, size_t position, std::vector<double>& terms) {
    if (position + 2 == reduction->children.size()) {
      if ((*this)(reduction->children[0]) != 0) terms.push_back((*this)(reduction->children[1]));
      return;
    }
    const auto count = static_cast<int64_t>((*this)(reduction->children[position + 2]));
    for (int64_t i = 0; i < count; ++i) {
      indices_[{reduction->numbers[0], static_cast<int>(position)}] = static_cast<double>(i);
      gather_terms(reduction, position + 1, terms);
    }
  }

  double reduce(Ref reduction) {
    std::vector<double> terms;
    gather_terms(reduction, 0, terms);
    const std::string& kind = reduction->name;
    if (kind == "sum" || kind == "any" || kind == "product") {
      double total = kind == "product" ? 1 : 0;
      for (const double term : terms) total = kind == "product" ? total * term : total + term;
      return total;
    }
    if (terms.empty()) throw Unmodelled{"an extreme of nothing"};
    if (kind == "least integer") return std::ranges::min(terms);
    if (kind == "position of first")
      return static_cast<double>(std::max_element(terms.begin(), terms.end()) - terms.begin());
    if (kind == "position of last")
      return static_cast<double>(terms.rend() - std::max_element(terms.rbegin(), terms.rend()) - 1);
    return std::ranges::max(terms);
  }

  std::map<std::vector<int>, double> indices_;
};

}  // namespace tenon::symbolic
