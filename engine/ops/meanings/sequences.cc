#include "engine/ops/meanings/application.h"
#include "engine/ops/meanings/meanings.h"

namespace tenon::meanings {
namespace {

using namespace symbolic;

void set_sequence(Application& call, const DTypeVariable& dtype, std::vector<Array> items) {
  call.set(make_array({.dtype = dtype, .items = std::move(items)}));
}

}  // namespace

void sequence_construct(Application& call) {
  std::vector<Array> items;
  for (size_t i = 0; i < call.input_count(); ++i) items.push_back(call.input(i));
  set_sequence(call, call.input(0)->dtype, std::move(items));
}

void sequence_empty(Application& call) {
  set_sequence(call, call.has_attribute("dtype") ? call.dtype("dtype") : DType::float32, {});
}

void sequence_at(Application& call) {
  const std::vector<Array> items = *call.input(0)->items;
  call.set(items[axis_of(call.scalar(1).value, std::ssize(items))]);
}

void sequence_insert(Application& call) {
  std::vector<Array> items = *call.input(0)->items;
  const DTypeVariable dtype = call.input(0)->dtype;
  if (!path().is_proving) dtype.unify(call.input(1)->dtype);
  path().require(dtype.equals(call.input(1)->dtype), "the sequence holds one dtype");
  const int64_t length = std::ssize(items);
  const Poly stated = call.has_input(2) ? call.scalar(2).value : length;
  items.insert(items.begin() + (path().decide(stated == length) ? length : axis_of(stated, length)),
               call.input(1));
  set_sequence(call, dtype, std::move(items));
}

void sequence_length(Application& call) {
  call.set({}, [length = call.input(0)->items->size()](const Index&) { return Poly(length); });
}

void concat_from_sequence(Application& call) {
  std::vector<Array> items = *call.input(0)->items;
  path().require(!items.empty(), "the sequence is not empty");
  const bool stacks = call.flag("new_axis");
  const int64_t axis = axis_of(call.number("axis"), items[0]->rank() + (stacks ? 1 : 0));
  for (Array& item : items) {
    if (stacks) item = apply("Unsqueeze", {item, array_of(DType::int64, {1}, {axis})});
  }
  call.set(apply("Concat", items, {{"axis", axis}}));
}

}  // namespace tenon::meanings
