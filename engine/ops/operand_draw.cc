#include "engine/ops/operand_draw.h"

#include <algorithm>

#include "engine/ops/schema.h"

namespace tenon {

OperandDraw::OperandDraw(const NodeInfo& node, BiasedRandom& random)
    : random(random), schema_(find_schema(node)), node_(node) {}

void OperandDraw::indices(size_t i, const Shape& shape, int64_t extent) {
  Shape positions(element_count(shape));
  const int64_t lowest = random.chance(0.3) ? -extent : 0;
  const bool consecutive = random.chance(0.3);
  int64_t next = random.chance(0.5) ? 0 : random.integer(lowest, std::max<int64_t>(extent - 1, 0));
  for (int64_t& position : positions) {
    if (extent > 0) position = consecutive ? next++ % extent : random.integer(lowest, extent - 1);
  }
  numbers(i, std::move(positions), shape);
}

int64_t OperandDraw::default_integer(const std::string& name) const {
  const auto found = schema_->attributes.find(name);
  const bool has_default = found != schema_->attributes.end() && found->second.fallback;
  return has_default ? std::get<int64_t>(*found->second.fallback) : 0;
}

bool OperandDraw::flag(const std::string& name) {
  return offer(name, random.one_of<int64_t>({0, 1, 1 - default_integer(name)}),
               default_integer(name)) != 0;
}

std::string OperandDraw::word(const std::string& name,
                              std::initializer_list<const char*> default_first) {
  return offer<std::string>(name, random.pick(default_first), *default_first.begin());
}

size_t OperandDraw::axis(size_t rank) {
  const auto count = static_cast<int64_t>(rank);
  const int64_t fallback = default_integer("axis");
  const bool needed = schema_->attributes.at("axis").required || fallback >= count;
  const int64_t axis =
      needed ? set("axis", random.axis(count)) : offer("axis", random.axis(count), fallback);
  return count == 0 ? 0 : (axis % count + count) % count;
}

}  // namespace tenon
