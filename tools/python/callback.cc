#include "tools/python/callback.h"

#include "engine/formats/npy.h"
#include "engine/ops/call.h"
#include "engine/support/overloaded.h"
#include "patterns/expression/op_call.h"
#include "tools/python/bridge.h"

namespace tenon::python {
namespace {

py::object id_of(ValueId id) {
  return id == ValueId::none ? py::object(py::none()) : py::int_(index_of(id));
}

py::object ids_of(const Binding& binding) {
  if (binding.state != Binding::State::list) return id_of(binding.value);
  py::list ids;
  for (const Binding& item : binding.items) ids.append(ids_of(item));
  return ids;
}

/// The graph, for as long as one call of a callback lasts.
class View {
 public:
  explicit View(const Graph& graph) : graph_(&graph) {}
  void close() { graph_ = nullptr; }

  py::dict describe(size_t id) const {
    using py::literals::operator""_a;
    const Value& own = value(id);
    const Node* node = own.producer == NodeId::none ? nullptr : &(*graph_)[own.producer];
    py::list extents, inputs, attributes;
    for (const Dim& extent : own.type.shape.value_or(Dims()))
      extents.append(extent.is_number() ? py::object(py::int_(extent.number())) : py::none());
    for (const ValueId input : node ? node->inputs : std::vector<ValueId>())
      inputs.append(id_of(input));
    for (const auto& entry : node ? node->attributes : Attributes())
      attributes.append(text_of(entry.first));
    return py::dict("name"_a = text_of(own.name), "dtype"_a = name_of(own.type.dtype),
                    "shape"_a = own.type.shape ? py::object(py::tuple(extents)) : py::none(),
                    "op"_a = node ? py::object(text_of(node->qualified_op())) : py::none(),
                    "inputs"_a = inputs, "attributes"_a = attributes);
  }

  py::object data(size_t id) const {
    const Tensor& constant = value(id).constant;
    return constant ? py::object(py::bytes(encode_npy(constant))) : py::none();
  }

  /// The effective value, or None.
  py::object attribute(size_t id, const std::string& name) const {
    const NodeId node = value(id).producer;
    const auto found =
        node == NodeId::none ? std::nullopt : Call(*graph_, node).find_attribute(name);
    if (!found) return py::none();
    return std::visit(
        Overloaded{[](const Tensor& tensor) -> py::object { return py::bytes(encode_npy(tensor)); },
                   [](BlockId) -> py::object { return py::none(); },
                   [](const AttributeRef&) -> py::object { return py::none(); },
                   [](const OpaqueAttribute&) -> py::object { return py::none(); },
                   [](const auto& plain) -> py::object { return py::cast(plain); }},
        *found);
  }

  ValueId checked(size_t id) const {
    if (!graph_) fail("a value of a match can be used only during its callback");
    if (id >= graph_->value_slots()) fail("the graph has no value {}", id);
    return static_cast<ValueId>(id);
  }

 private:
  const Value& value(size_t id) const {
    const ValueId known = checked(id);
    return (*graph_)[known];
  }

  const Graph* graph_;
};

/// Builds what a callback returned. It comes as a list of steps, each of which may use earlier
/// ones.
class StepBuilder {
 public:
  StepBuilder(Context& context, const View& view, int opset)
      : context_(context), view_(view), opset_(opset) {}

  Term build(const py::list& steps) {
    for (const py::handle step : steps) terms_.push_back(build_step(step.cast<py::tuple>()));
    return terms_.back();
  }

 private:
  Term build_step(const py::tuple& step) {
    const auto kind = step[0].cast<std::string>();
    if (kind == "value") return GraphValue{view_.checked(step[1].cast<size_t>())};
    if (kind == "literal") return literal(step[1]);
    if (kind == "item")
      return std::get<List>(terms_.at(step[1].cast<size_t>())).at(step[2].cast<size_t>());
    OpCall call{.op = step[1].cast<std::string>(),
                .outputs = step[4].cast<std::optional<size_t>>(),
                .opset = opset_};
    for (const size_t input : step[2].cast<std::vector<size_t>>())
      call.inputs.push_back(terms_.at(input));
    const Schema* schema = find_schema(call.op, opset_);
    if (schema) round_arrays(*schema, call.inputs);
    for (const auto& [key, value] : step[3].cast<py::dict>()) {
      const auto name = key.cast<std::string>();
      const bool is_known = schema && schema->attributes.contains(name);
      call.attributes[name] =
          to_attribute(literal(value), is_known ? &schema->attributes.at(name) : nullptr).value();
    }
    return apply(context_, std::move(call));
  }

  static Term literal(const py::handle& object) {
    if (object.is_none()) return None();
    if (py::isinstance<py::bool_>(object)) return object.cast<bool>();
    if (py::isinstance<py::int_>(object)) return Dim(object.cast<int64_t>());
    if (py::isinstance<py::float_>(object)) return Real{object.cast<double>()};
    if (py::isinstance<py::bytes>(object)) return decode_npy(object.cast<std::string_view>());
    if (py::isinstance<py::str>(object)) return object.cast<std::string>();
    List items;
    for (const py::handle item : object) items.push_back(literal(item));
    return items;
  }

  /// NumPy widens floats freely and has no bfloat16, so an array takes the float dtype beside it.
  void round_arrays(const Schema& schema, List& inputs) const {
    for (size_t i = 0; i < inputs.size() && schema.input(i); ++i) {
      for (size_t k = 0; k < inputs.size() && schema.input(k) && inputs[i].is<Tensor>(); ++k) {
        const DType dtype = context_.dtype(inputs[k]);
        if (inputs[k].is<GraphValue>() && is_float(dtype) && is_float(context_.dtype(inputs[i])) &&
            schema.input(k)->type_variable == schema.input(i)->type_variable)
          inputs[i] = inputs[i].as<Tensor>()->cast(dtype);
      }
    }
  }

  Context& context_;
  const View& view_;
  int opset_;
  List terms_;
};

}  // namespace

MultiCallback python_callback(py::handle function, std::shared_ptr<const Scope> scope) {
  return [function, scope = std::move(scope)](const Match& match, Draft& draft) {
    const py::gil_scoped_acquire held;
    const ValueId root = match.roots().front();
    py::dict parts;
    for (const auto& [name, part] : scope->bound)
      parts[text_of(name)] = ids_of(match.binding(part));
    const auto shown = std::make_shared<View>(match.graph());
    const View view = *shown;
    const py::object answer = [&] {
      const std::unique_ptr<View, void (*)(View*)> closer(shown.get(), [](View* v) { v->close(); });
      return function(shown, id_of(root), parts);
    }();
    std::vector<Replacement> replacements;
    if (py::isinstance<py::str>(answer)) throw Error(answer.cast<std::string>());
    if (answer.is_none()) {
      draft.refuse("the callback returned None", Veto::callback);
      return replacements;
    }
    Context context(match, draft);
    try {
      const Term result = StepBuilder(context, view, scope->opset).build(answer);
      replacements.push_back({root, to_value(context, result, match.graph()[root].type.dtype)});
    } catch (const Mistake& mistake) {
      fail("in what a callback returned: {}", mistake.message);
    }
    return replacements;
  };
}

void define_view(py::module_& module) {
  py::class_<View, std::shared_ptr<View>>(module, "View")
      .def("describe", &View::describe)
      .def("data", &View::data)
      .def("attribute", &View::attribute);
}

}  // namespace tenon::python
