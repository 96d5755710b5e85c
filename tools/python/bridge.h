#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "engine/formats/model_file.h"
#include "engine/optimize/optimize.h"
#include "engine/support/error.h"
#include "engine/support/notify.h"
#include "patterns/yaml/rule_set.h"

// What crosses between Python and C++. Arrays cross as the bytes of .npy files, so the extension
// does not depend on a version of NumPy.
namespace tenon::python {

namespace py = pybind11;

/// A model: a path alone, or a name for messages and the content.
using Input = std::pair<std::string, std::optional<std::string_view>>;
/// The same for rules, with None or the callback of the one rule in the content. The caller keeps
/// that alive.
using RuleInput = std::tuple<std::string, std::optional<std::string_view>, py::handle>;
using RuleInputs = std::vector<RuleInput>;
using Arrays = std::map<std::string, std::string_view>;

Model model_from(const Input& input, const ReadOptions& options = {});
Packs packs_from(const RuleInputs& inputs, const std::string& target = "",
                 const OptimizeOptions& options = {});
NamedTensors tensors_from(const Arrays& arrays);

/// Names in a model need not be UTF-8.
py::str text_of(std::string_view bytes);
py::dict arrays_of(const std::vector<std::pair<std::string, Tensor>>& tensors);

/// Runs `work` without the GIL, and ends it early if a signal's handler raises. Each note that it
/// gives becomes a warning.
void run_detached(const std::function<void(const Notify&)>& work);

/// Sets `option` to the keyword argument `name`, unless that is absent or None.
template <class T>
void read_keyword(const py::kwargs& keywords, const char* name, T& option) {
  if (!keywords.contains(name)) return;
  const py::object value = keywords[name];
  try {
    if (!value.is_none()) option = value.cast<T>();
  } catch (const py::cast_error&) {
    throw py::type_error(fmt::format("{} cannot be {}", name, std::string(py::repr(value))));
  }
}

}  // namespace tenon::python
