#pragma once

namespace tenon::symbolic {
class Application;
}

// What ops compute, for the prover. An op's record names its meaning. Where one function serves a
// family, it tells the members by their names.
namespace tenon::meanings {

using Meaning = void(symbolic::Application&);

// elementwise.cc
Meaning identity, dropout, arithmetic, division, modulo, power, variadic, comparison, logic,
    bitwise, where, clip, prelu, unary, activation, decomposed, test_of_finiteness;
// conversions.cc
Meaning cast, bit_cast, quantization;
// shapes.cc
Meaning shape, size, constant_of_shape, range, reshape, flatten, squeeze, unsqueeze;
// movement.cc
Meaning transpose, expand, tile, blocks, concat, split, slice, pad, trilu, gather, gather_nd;
// reductions.cc
Meaning reduction, global_pool, arg_extreme, cumulative_sum, softmax, matmul, gemm, batch_norm,
    layer_norm;
// windows.cc
Meaning convolution, pool;
// sequences.cc
Meaning sequence_construct, sequence_empty, sequence_at, sequence_insert, sequence_length,
    concat_from_sequence;

}  // namespace tenon::meanings
