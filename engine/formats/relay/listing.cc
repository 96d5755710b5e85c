#include "engine/formats/relay/listing.h"

#include <fmt/format.h>

#include "engine/formats/relay/tokens.h"
#include "engine/graph/ids.h"
#include "engine/support/error.h"

namespace tenon::relay {

Ref Listing::add(Entry entry) {
  entries_.push_back(std::move(entry));
  return static_cast<Ref>(entries_.size() - 1);
}

Ref Listing::parameter(const std::string& wanted, const Type& type) {
  std::string name = legal_name(wanted);
  while ((name != wanted && reserved_.contains(name)) || !declared_.insert(name).second)
    name += '_';
  parameters_.push_back(fmt::format("%{}: {}", name, print_annotation(type)));
  return add({Entry::Kind::inlined, "%" + name});
}

Ref Listing::absent_constant(int64_t index, const Type& type) {
  absent_.insert(index);
  return add({Entry::Kind::inlined,
              fmt::format("{} /* ty={} */", meta_name(index), print_annotation(type))});
}

Ref Listing::constant(const Tensor& tensor) {
  if (!is_computable(tensor.dtype())) {
    return inexpressible(fmt::format("a constant of type {}", name_of(tensor.dtype())));
  }
  if (std::optional<std::string> text = print_scalar(tensor)) {
    return add({Entry::Kind::inlined, std::move(*text)});
  }
  return add({.kind = Entry::Kind::meta,
              .after = fmt::format(" /* ty={} */", print_annotation(Type::of(tensor))),
              .data = tensor});
}

Ref Listing::call(std::string_view op, std::vector<Ref> operands,
                  const std::vector<std::string>& attributes) {
  std::string after;
  for (const std::string& attribute : attributes) {
    if (!attribute.empty()) after += ", " + attribute;
  }
  return add({Entry::Kind::bound, fmt::format("{}(", op), std::move(operands), after + ")"});
}

Ref Listing::tuple(std::vector<Ref> fields) {
  const char* close = fields.size() == 1 ? ",)" : ")";
  return add({Entry::Kind::bound, "(", std::move(fields), close});
}

Ref Listing::field(Ref tuple, size_t index) {
  return add({Entry::Kind::bound, "", {tuple}, fmt::format(".{}", index)});
}

Ref Listing::inexpressible(std::string reason) {
  return add({Entry::Kind::inexpressible, std::move(reason)});
}

std::vector<bool> Listing::needed_for(Ref result) const {
  std::vector<bool> needed(index_of(result) + 1);
  needed.back() = true;
  for (size_t i = needed.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const Ref operand : entries_[i].operands) needed[index_of(operand)] = true;
  }
  return needed;
}

std::string Listing::print(Ref result, const std::string& result_type) const {
  const std::vector<bool> needed = needed_for(result);
  std::vector<std::string> texts(needed.size());
  Constants constants;
  std::string body;
  int64_t next_meta = 0;
  int64_t next_local = 0;
  for (size_t i = 0; i < needed.size(); ++i) {
    if (!needed[i]) continue;
    const Entry& entry = entries_[i];
    if (entry.kind == Entry::Kind::inexpressible)
      fail("Relay text cannot express {}", entry.before);
    std::vector<std::string_view> operands;
    for (const Ref operand : entry.operands) operands.emplace_back(texts[index_of(operand)]);
    texts[i] = fmt::format("{}{}{}", entry.before, fmt::join(operands, ", "), entry.after);
    if (entry.kind == Entry::Kind::meta) {
      while (absent_.contains(next_meta)) ++next_meta;
      constants[next_meta] = entry.data;
      texts[i].insert(0, meta_name(next_meta++));
    } else if (entry.kind == Entry::Kind::bound && i != index_of(result)) {
      body += fmt::format("  %{} = {};\n", next_local, texts[i]);
      texts[i] = fmt::format("%{}", next_local++);
    }
  }
  return fmt::format("#[version = \"0.0.5\"]\ndef @main({}) {}{{\n{}  {}\n}}\n{}",
                     fmt::join(parameters_, ", "),
                     result_type.empty() ? "" : "-> " + result_type + " ", body, texts.back(),
                     constants.empty() ? "" : "\n#[metadata]\n" + print_metadata(constants) + "\n");
}

}  // namespace tenon::relay
