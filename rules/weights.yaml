format: 1
pack: weights
doc: No rules, but the guards with which other packs keep a model's constants from growing.

let:
  # A few kilobytes are worth a node less.
  is_small(elements): elements <= 1024
  # Whether a constant computed from c can take its place. It would be dense, and beside a c that
  # has other users it would be a second copy. Anything but a constant passes.
  can_replace(c): >-
    not is_constant(c) or (not is_sparse(c) and (is_small(numel(c)) or len(users(c)) <= 1))
  # As can_replace, for folding `last` into the weights of the layer before it. If every layer that
  # shares them is followed by the same op, as in a siamese network, the new weights merge again.
  can_fold_into(w, layer, last): >-
    can_replace(w) or (not is_sparse(w) and all(is_twin(u, layer, last) for u in users(w)))
  is_twin(u, layer, last): >-
    u is not None and u.op == layer.op and
    all(v is not None and v.op == last.op and v.attrs == last.attrs and
        other_inputs(v, u) is other_inputs(last, layer) for v in users(u))
  other_inputs(node, x): list(y for y in node.inputs if y is not x)
  # Whether two constants broadcast to no more than the larger, unlike a column and a row.
  stays_compact(a, b): prod(broadcast(shape(a), shape(b))) <= max(numel(a), numel(b))
  can_scale(c, s): >-
    not is_constant(c) or
    (can_replace(c) and (stays_compact(c, s) or is_small(prod(broadcast(shape(c), shape(s))))))
