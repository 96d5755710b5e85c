#pragma once

#include <deque>

#include "engine/formats/relay/metadata.h"
#include "engine/graph/type.h"

namespace tenon::relay {

/// An expression of a Listing.
enum class Ref : size_t {};

/// A Relay function under construction. Only what its result needs is printed.
class Listing {
 public:
  /// Keeps a name for the parameter that asks for it, so that no respelled name takes it first.
  void reserve(std::string name) { reserved_.insert(std::move(name)); }
  /// The name is respelled if TVM's parser does not accept it.
  Ref parameter(const std::string& wanted, const Type& type);
  /// `meta[relay.Constant][index]`, with no data.
  Ref absent_constant(int64_t index, const Type& type);
  Ref constant(const Tensor& tensor);
  /// Each of `attributes` is "name=value", or empty if it is left out.
  Ref call(std::string_view op, std::vector<Ref> operands,
           const std::vector<std::string>& attributes = {});
  Ref tuple(std::vector<Ref> fields);
  Ref field(Ref tuple, size_t index);
  /// What Relay cannot express. Printing throws `reason` if the result needs it.
  Ref inexpressible(std::string reason);

  /// `result_type` may be empty.
  std::string print(Ref result, const std::string& result_type) const;

 private:
  struct Entry {
    enum class Kind { inlined, meta, bound, inexpressible };

    Kind kind;
    std::string before;  // the text before the operands
    std::vector<Ref> operands;
    std::string after;
    Tensor data;
  };

  Ref add(Entry entry);
  std::vector<bool> needed_for(Ref result) const;

  std::deque<Entry> entries_;
  std::vector<std::string> parameters_;
  std::set<std::string> reserved_;
  std::set<std::string> declared_;
  std::set<int64_t> absent_;
};

}  // namespace tenon::relay
