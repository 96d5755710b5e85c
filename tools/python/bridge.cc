#include "tools/python/bridge.h"

#include <future>

#include "engine/formats/npy.h"
#include "engine/support/interrupt.h"
#include "patterns/yaml/library.h"
#include "patterns/yaml/pack.h"
#include "tools/python/callback.h"

namespace tenon::python {
namespace {

template <class Convert>
auto convert_array(const std::string& name, Convert convert) {
  try {
    return convert();
  } catch (const Error& error) {
    fail("the array '{}': {}", name, error.what());
  }
}

bool finishes_soon(const std::future<void>& task) {
  const py::gil_scoped_release released;
  return task.wait_for(std::chrono::milliseconds(20)) == std::future_status::ready;
}

}  // namespace

Model model_from(const Input& input, const ReadOptions& options) {
  const auto& [name, content] = input;
  return content ? decode_model(*content, name, options) : read_model(name, options);
}

Packs packs_from(const RuleInputs& inputs, const std::string& target,
                 const OptimizeOptions& options) {
  Library library;
  Packs packs;
  for (const auto& [name, content, callback] : inputs) {
    packs.push_back(content ? library.parse(Source(name, *content)) : library.load(name));
    if (callback.is_none()) continue;
    Pack pack = *packs.back();
    RuleDefinition& rule = pack.rules.at(0);
    rule.callback = python_callback(callback, rule.scope);
    packs.back() = std::make_shared<const Pack>(std::move(pack));
  }
  std::ranges::copy(library.load_for(target, options), std::back_inserter(packs));
  return packs;
}

NamedTensors tensors_from(const Arrays& arrays) {
  NamedTensors tensors;
  for (const auto& array : arrays)
    tensors[array.first] = convert_array(array.first, [&] { return decode_npy(array.second); });
  return tensors;
}

py::str text_of(std::string_view bytes) {
  return py::bytes(bytes.data(), bytes.size()).attr("decode")("utf-8", "backslashreplace");
}

py::dict arrays_of(const std::vector<std::pair<std::string, Tensor>>& tensors) {
  py::dict arrays;
  for (const auto& tensor : tensors) {
    arrays[text_of(tensor.first)] =
        py::bytes(convert_array(tensor.first, [&] { return encode_npy(tensor.second); }));
  }
  return arrays;
}

void run_detached(const std::function<void(const Notify&)>& work) {
  std::atomic<bool> interrupted = false;
  std::vector<std::string> notes;
  // Python runs signal handlers on its main thread only, so this thread must stay free to poll.
  std::future<void> task = std::async(std::launch::async, [&] {
    const InterruptScope scope(&interrupted);
    work([&](const std::string& note) { notes.push_back(note); });
  });
  while (!finishes_soon(task)) {
    if (PyErr_CheckSignals() == 0) continue;
    interrupted = true;
    while (!finishes_soon(task)) continue;
    throw py::error_already_set();
  }
  constexpr int kCallerOfPackage = 2;
  for (const std::string& note : notes)
    py::module_::import("warnings").attr("warn")(text_of(note), py::none(), kCallerOfPackage);
  task.get();
}

}  // namespace tenon::python
