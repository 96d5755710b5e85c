#include "engine/ops/signature_text.h"

#include <algorithm>

#include "engine/support/error.h"

namespace tenon {
namespace {

template <class T>
T read_scalar(Scanner& in) {
  if constexpr (std::is_same_v<T, std::string>) {
    return in.quoted();
  } else {
    return in.number<T>();
  }
}

template <class T>
std::vector<T> read_list(Scanner& in) {
  std::vector<T> items;
  in.expect("[");
  in.list_until("]", [&] { items.push_back(read_scalar<T>(in)); });
  return items;
}

Attribute read_default(Scanner& in, AttributeSchema::Kind kind) {
  using Kind = AttributeSchema::Kind;
  switch (kind) {
    case Kind::integer: return read_scalar<int64_t>(in);
    case Kind::real: return read_scalar<float>(in);
    case Kind::string: return read_scalar<std::string>(in);
    case Kind::integers: return read_list<int64_t>(in);
    case Kind::reals: return read_list<float>(in);
    case Kind::strings: return read_list<std::string>(in);
    default: in.fail("a tensor attribute can have no default");
  }
}

class SignatureReader {
 public:
  explicit SignatureReader(Scanner& in) : in_(in) {}

  Schema read(std::string op) {
    schema_.op = std::move(op);
    if (in_.accept("<")) in_.list_until(">", [&] { read_attribute(); });
    read_parameters(schema_.inputs);
    in_.expect("=>");
    const size_t at = in_.offset();
    read_parameters(schema_.outputs);
    if (schema_.outputs.empty()) in_.fail_at(at, "an op needs an output");
    for (bool more = in_.accept_word("where"); more; more = in_.accept(",")) read_constraint();
    if (in_.accept_word("versions")) read_versions();
    if (!in_.at_end()) in_.expected("'where', or the end of the signature");
    for (const auto& [variable, offset] : unconstrained_) {
      in_.fail_at(offset,
                  fmt::format("'{}' is no dtype, and no 'where' lists its dtypes", variable));
    }
    for (size_t i = 0; i < schema_.inputs.size(); ++i) {
      if (schema_.inputs[i].arity != Parameter::Arity::optional) schema_.min_inputs = i + 1;
    }
    return std::move(schema_);
  }

 private:
  void read_attribute() {
    const auto kinds =
        std::span(AttributeSchema::kKindNames).first(index_of(AttributeSchema::Kind::graph));
    const size_t at = in_.offset();
    const std::string name = in_.word("the name of an attribute");
    const bool optional = in_.accept("?");
    in_.expect(":");
    const auto kind = std::ranges::find(kinds, in_.next_word()) - kinds.begin();
    if (kind == std::ssize(kinds))
      in_.expected("int, float, string, ints, floats, strings or tensor");
    in_.take(kinds[kind].size());
    AttributeSchema attribute{static_cast<AttributeSchema::Kind>(kind)};
    if (in_.accept("=")) attribute.fallback = read_default(in_, attribute.kind);
    attribute.required = !optional && !attribute.fallback;
    if (!schema_.attributes.emplace(name, std::move(attribute)).second)
      in_.fail_at(at, fmt::format("'{}' is declared twice", name));
  }

  void read_parameters(std::vector<Parameter>& parameters) {
    in_.expect("(");
    in_.list_until(")", [&] {
      if (!parameters.empty() && parameters.back().arity == Parameter::Arity::variadic)
        in_.fail("nothing can follow a parameter with '...'");
      if (!in_.next_word().empty() && !parameter_names_.emplace(in_.next_word()).second)
        in_.fail(fmt::format("'{}' is declared twice", in_.next_word()));
      Parameter& parameter = parameters.emplace_back();
      parameter.name = in_.word("the name of a parameter");
      parameter.arity = in_.accept("?")     ? Parameter::Arity::optional
                        : in_.accept("...") ? Parameter::Arity::variadic
                                            : Parameter::Arity::single;
      parameter.allowed.fill(UINT32_MAX);
      if (!in_.accept(":")) return;
      if (dtype_named(in_.next_word())) {
        parameter.type_variable = "type of " + parameter.name;
        parameter.allowed = {read_dtypes()};
      } else {
        unconstrained_.emplace(in_.next_word(), in_.offset());
        parameter.type_variable = in_.word("a dtype or a type variable");
      }
    });
  }

  uint32_t read_dtypes() {
    uint32_t mask = 0;
    for (bool more = true; more; more = in_.accept("|")) {
      const std::optional<DType> dtype = dtype_named(in_.next_word());
      if (!dtype) in_.expected("a dtype, such as float32");
      in_.take(in_.next_word().size());
      mask |= uint32_t{1} << index_of(*dtype);
    }
    return mask;
  }

  void read_constraint() {
    const size_t at = in_.offset();
    const std::string variable = in_.word("a type variable");
    if (unconstrained_.erase(variable) == 0)
      in_.fail_at(at, fmt::format("'{}' is listed twice, or no parameter has it", variable));
    in_.expect(":");
    const uint32_t mask = read_dtypes();
    for (auto* parameters : {&schema_.inputs, &schema_.outputs}) {
      for (Parameter& parameter : *parameters) {
        if (parameter.type_variable == variable) parameter.allowed = {mask};
      }
    }
  }

  void read_versions() {
    schema_.since = in_.number<uint16_t>();
    if (!in_.accept_word("to")) in_.expected("'to'");
    const size_t at = in_.offset();
    schema_.until = in_.number<uint16_t>();
    if (schema_.since < 1 || schema_.until < schema_.since)
      in_.fail_at(at, "there are no such versions");
  }

  Scanner& in_;
  Schema schema_{.since = 1, .min_inputs = 0, .until = 1};
  std::set<std::string> parameter_names_;
  std::map<std::string, size_t> unconstrained_;
};

}  // namespace

Schema parse_signature(std::string op, Scanner& in) {
  return SignatureReader(in).read(std::move(op));
}

}  // namespace tenon
