format: 1
pack: sequences
doc: Sequences and optionals that are taken apart as soon as they are made, as in exports of split and unbind.
rules:
  - name: TakeItemOfSequence
    doc: The item i of [a, b, ...] is that operand.
    match:
      known: shared(SequenceConstruct(*items))
      picks: all_users(known, SequenceAt(known, i & is_constant(rank=0)))
    rewrite: list(items[at] for at in i)
    examples:
      - |
        g (float[N] a, float[M] b) => (float[M] y) <int64 i = {-1}>
        { s = SequenceConstruct(a, b)  y = SequenceAt(s, i) }

  - name: ConcatWithoutSequence
    doc: concat([a, b, ...]) = concat(a, b, ...).
    match: ConcatFromSequence(shared(SequenceConstruct(*items)), new_axis=0)
    rewrite: Concat(*items, axis=root.attrs.axis)
    examples:
      - |
        g (float[N] a, float[M] b) => (float[?] y)
        { s = SequenceConstruct(a, b)  y = ConcatFromSequence<axis = 0>(s) }

  - name: SplitWithoutSequence
    doc: split_to_sequence(x, size)[i] = split(x, sizes)[i], where the last piece may be shorter.
    match:
      size: is_constant()
      pieces: shared(SplitToSequence(x, size))
      picks: all_users(pieces, SequenceAt(pieces, i & is_constant(rank=0)))
    let:
      n: shape(x)[pieces.attrs.axis]
      sizes: list(size) if rank(size) == 1 else [min(int(size), n - at) for at in range(0, n, size)]
      parts: Split(x, sizes, axis=pieces.attrs.axis, outputs=len(sizes))
    worth:
      - rank(size) == 1 or (size > 0 and n // size <= 256)
      - len(sizes) > 0
      - rank(size) == 1 or pieces.attrs.keepdims == 1  # else some runtimes drop the axis
    rewrite: list(parts[at] for at in i)
    examples:
      - |
        g (float[8,N] x) => (float[2,N] y) <int64 size = {6}, int64 i = {1}>
        { s = SplitToSequence(x, size)  y = SequenceAt(s, i) }
      - graph: |
          g (float[999] x) => (float[1] y) <int64 one = {1}>
          { s = SplitToSequence(x, one)  y = SequenceAt(s, one) }
        refused_by: rank(size) == 1 or (size > 0 and n // size <= 256)
      - graph: |
          g (float[2,3] x) => (y) <int64 one = {1}>
          { s = SplitToSequence<keepdims = 0>(x, one)  y = SequenceAt(s, one) }
        refused_by: rank(size) == 1 or pieces.attrs.keepdims == 1

  - name: GatherWithoutSequence
    doc: unbind(x)[i] = x[i].
    match:
      pieces: shared(SplitToSequence(x))
      picks: all_users(pieces, SequenceAt(pieces, i & is_constant(rank=0)))
    rewrite: >-
      [Gather(x, Reshape(at, [1]) if pieces.attrs.keepdims else at, axis=pieces.attrs.axis)
      for at in i]
    examples:
      - |
        g (float[3,N] x) => (float[N] y) <int64 i = {1}>
        { s = SplitToSequence<keepdims = 0>(x)  y = SequenceAt(s, i) }

  - name: InsertIntoKnownSequence
    doc: insert([a, b], c) = [a, b, c], and so at any position that is a constant.
    match:
      known: shared(SequenceConstruct(*_) | SequenceEmpty(dtype=_))
      root: SequenceInsert(known, x, (i & is_constant(rank=0))?)
    let:
      items: known.inputs
      at: int(default(i, len(items)))
    rewrite: SequenceConstruct(*items[:at], x, *items[at:])
    examples:
      - graph: |
          g (float[N] a) => (float[N] y) { e = SequenceEmpty()  s = SequenceInsert(e, a)  y = ConcatFromSequence<axis = 0>(s) }
        becomes: |
          g (float[N] a) => (float[N] y) { s = SequenceConstruct(a)  y = ConcatFromSequence<axis = 0>(s) }
      - |
        g (float[2] a, float[2] b) => (float[4] y) <int64 i = {-1}> {
          e = SequenceConstruct(a)  s = SequenceInsert(e, b, i)  y = ConcatFromSequence<axis = 0>(s)
        }

  - name: CountKnownSequence
    doc: len([a, b]) = 2.
    match: SequenceLength(shared(SequenceConstruct(*items)))
    rewrite: len(items)
    examples:
      - g (float[N] a) => (int64 y) { s = SequenceConstruct(a, a)  y = SequenceLength(s) }

  - name: OpenKnownOptional
    doc: An optional that was made from x has an element, which is x.
    match: (OptionalHasElement | OptionalGetElement)(shared(Optional(x, type=_)))
    rewrite: x if root.op == OptionalGetElement else True
    examples:
      - g (float[N] x) => (bool y) { o = Optional(x)  y = OptionalHasElement(o) }
      - g (float[N] x) => (float[N] y) { o = Optional(x)  t = OptionalGetElement(o)  y = Relu(t) }
