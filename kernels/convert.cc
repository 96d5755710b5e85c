#include <cstring>

#include "kernels/internal/buffer.h"
#include "kernels/parallel.h"
#include "kernels/reference/element.h"
#include "kernels/reference/reference.h"
#include "kernels/simd/move.h"

namespace tenon::kernels {
namespace {

using ConvertLoop = simd::MoveKernels::Convert;

template <class From, class To>
void convert_elements(const void* from, void* to, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    static_cast<To*>(to)[i] = reference::cast<To>(reference::read_wide<From>(from, i));
  }
}

ConvertLoop conversion(DType from, DType to) {
  const simd::MoveKernels& kernels = simd::move_kernels();
  if (to == DType::float32 && from == DType::float16) return kernels.from_float16;
  if (to == DType::float32 && from == DType::bfloat16) return kernels.from_bfloat16;
  if (from == DType::float32 && to == DType::float16) return kernels.to_float16;
  if (from == DType::float32 && to == DType::bfloat16) return kernels.to_bfloat16;
  if (from == DType::float32 && to == DType::boolean) return kernels.to_bool;
  return visit(from, [to]<class From>(std::type_identity<From>) {
    return visit(to, []<class To>(std::type_identity<To>) { return &convert_elements<From, To>; });
  });
}

}  // namespace

void convert(In x, Out out, Path path) {
  if (path.reference) return reference::convert(x, out, path.sample_step);
  const int64_t count = element_count(out.shape);
  const int64_t from_bytes = element_bytes(x.dtype);
  const int64_t to_bytes = element_bytes(out.dtype);
  if (count == 0) return;
  const ConvertLoop loop = x.dtype == out.dtype ? nullptr : conversion(x.dtype, out.dtype);
  parallel_for(count, kGrain, [&](int64_t begin, int64_t end) {
    const char* from = elements<char>(x) + begin * from_bytes;
    char* to = elements<char>(out) + begin * to_bytes;
    if (loop) return loop(from, to, end - begin);
    std::memmove(to, from, (end - begin) * to_bytes);
  });
}

}  // namespace tenon::kernels
