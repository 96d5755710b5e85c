#pragma once

#include "engine/ops/schema.h"
#include "engine/symbolic/array.h"

namespace tenon::symbolic {

/// Strings are numbered, so that an unknown one is an unknown integer.
Poly word(std::string_view text);
/// Nothing unless the number is that of a string.
std::optional<std::string> text_of_word(int64_t number);

/// The value of an attribute.
struct Setting {
  AttributeSchema::Kind kind;
  /// One for a number or a string.
  Polys items;
  /// In place of `items`, for a dtype and for a tensor.
  std::optional<DTypeVariable> dtype;
  Array tensor;

  static Setting of(const Attribute& attribute);
  /// The `items`, also of a dtype.
  Polys numbers() const;
};

/// The attributes of one node. In an original, each is an unknown. Whether it is given or left to
/// its default is decided only if that makes a difference.
class AttributeValues {
 public:
  /// Of an original, whose effective values must be those that `wanted` has.
  AttributeValues(const Schema& schema, Attributes wanted);
  /// Of a new node, which has none yet.
  AttributeValues() = default;

  void set(const std::string& name, Setting value);
  void unset(const std::string& name);
  /// Those that `source` is given.
  void copy_from(const std::shared_ptr<AttributeValues>& source);

  bool is_given(const std::string& name);
  /// Its value, or else `fallback`; one of them is required. `make` gives an unknown value.
  /// Unless it `is_effective`, the op works out another one for `set_effective`.
  Setting read(const std::string& name, const std::optional<Setting>& fallback,
               kernels::FunctionRef<Setting()> make, bool is_effective = true);
  void set_effective(const std::string& name, Setting value);
  /// What `node.attrs.NAME` is once the op has read its attributes. Nothing if there is none.
  std::optional<Setting> effective(const std::string& name);

  /// The ones that it may be given.
  std::vector<std::string> names() const;
  /// Those of them that have a value by now.
  std::map<std::string, Setting> values() const;
  /// Whether the op has read it, or knows that it is not given.
  bool is_accounted_for(const std::string& name) const;
  /// Whether it comes from a node with this schema.
  bool is_copied_from(const std::string& name, const std::string& op) const;
  /// Assumes what is `wanted` of those that the op has not read.
  void assume_wanted();

 private:
  struct Slot {
    std::optional<Setting> value, fallback, effective;
    std::optional<bool> is_given;
    std::shared_ptr<AttributeValues> source;
    bool is_read = false;
  };

  /// The value that it has if it is given.
  Setting given_value(const std::string& name);
  void assume_wanted(const std::string& name, const Setting& effective);

  const Schema* schema_ = nullptr;
  Attributes wanted_;
  std::map<std::string, Slot> slots_;
};

/// An unknown number or string. Throws Unmodelled for a list, whose length only its op knows.
Setting unknown_setting(const std::string& name, AttributeSchema::Kind kind);

}  // namespace tenon::symbolic
