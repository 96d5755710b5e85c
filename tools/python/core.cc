// The extension tenon._core. Each function reads its arguments, works without the GIL, and gives
// plain values for tenon/__init__.py to dress.

#include <chrono>

#include "engine/check/audit.h"
#include "engine/formats/model_file.h"
#include "engine/interpreter/inputs.h"
#include "engine/interpreter/interpreter.h"
#include "engine/interpreter/program.h"
#include "engine/ops/axis_names.h"
#include "engine/ops/function.h"
#include "engine/support/files.h"
#include "kernels/threads.h"
#include "patterns/yaml/library.h"
#include "tools/python/bridge.h"
#include "tools/python/callback.h"
#include "tools/report/authoring_report.h"
#include "tools/report/fuzz_report.h"
#include "tools/report/optimize_html.h"
#include "tools/report/optimize_report.h"
#include "tools/report/proof_report.h"

namespace tenon::python {
namespace {

using py::literals::operator""_a;
using OptionalPath = std::optional<std::string>;

/// A size, the name of a dynamic axis, or None for one without a name.
using Extent = std::optional<std::variant<int64_t, std::string>>;

Dim dim_from(const Extent& extent) {
  if (!extent) return Dim::unknown();
  const auto* name = std::get_if<std::string>(&*extent);
  if (name && (name->empty() || is_anonymous(*name))) return Dim::unknown();
  return name ? Dim::symbol(*name) : Dim(std::get<int64_t>(*extent));
}

Selection selection_from(const py::kwargs& keywords) {
  Selection selection;
  read_keyword(keywords, "enable", selection.enable);
  read_keyword(keywords, "disable", selection.disable);
  return selection;
}

std::string target_from(const py::kwargs& keywords) {
  std::string target;
  read_keyword(keywords, "target", target);
  return target;
}

OptimizeOptions optimize_options(const py::kwargs& keywords) {
  OptimizeOptions options;
  read_keyword(keywords, "bind_initializers", options.bind_initializers);
  std::map<std::string, std::vector<Extent>> shapes;
  read_keyword(keywords, "shapes", shapes);
  for (const auto& [name, extents] : shapes)
    std::ranges::transform(extents, std::back_inserter(options.shapes[name]), dim_from);
  read_keyword(keywords, "rename", options.rename);
  read_keyword(keywords, "drop_outputs", options.drop_outputs);
  read_keyword(keywords, "keep", options.keep);
  read_keyword(keywords, "opset", options.opset);
  read_keyword(keywords, "max_error", options.max_error);
  read_keyword(keywords, "slices", options.slices);
  read_keyword(keywords, "partition", options.partition);
  read_keyword(keywords, "inline_functions", options.rewriting.inline_functions);
  read_keyword(keywords, "max_rewrites", options.rewriting.max_rewrites);
  read_keyword(keywords, "max_growth", options.rewriting.max_growth);
  read_keyword(keywords, "allow_unchecked", options.rewriting.allow_unchecked);
  read_keyword(keywords, "seed", options.rewriting.seed);
  return options;
}

py::tuple optimize_model(const Input& input, const OptionalPath& output, const RuleInputs& packs,
                         const Arrays& bind, const Arrays& inputs, const py::kwargs& keywords) {
  OptimizeOptions options = optimize_options(keywords);
  const Selection selection = selection_from(keywords);
  const std::string target = target_from(keywords);
  bool strict = false;
  OptionalPath html;
  read_keyword(keywords, "html", html);
  read_keyword(keywords, "strict", strict);
  std::string encoded, json, summary, finding;
  run_detached([&](const Notify& notify) {
    const auto start = std::chrono::steady_clock::now();
    if (output) require_writable_model_path(options.format = *output);
    std::optional<OutputFile> page;  // opened now, so that a bad path costs no work
    if (html) page.emplace(*html);
    options.bind = tensors_from(bind);
    options.inputs = tensors_from(inputs);
    options.notify = notify;
    Gallery gallery;
    if (html) gallery.attach(options.rewriting);
    const Packs loaded = packs_from(packs, target, options);
    const RuleSet rules = to_rule_set(loaded, selection);
    Model model = model_from(input);
    ModelRun run{.model = input.first,
                 .bytes_before =
                     input.second ? std::ssize(*input.second) : size_as_read(model, input.first)};
    run.optimize(model, rules, options, strict, notify);
    const OptimizeReport& report = run.report;
    if (report.is_sound() && output)
      run.bytes_after = write_model(model, run.output = *output, notify);
    if (report.is_sound() && !output) run.bytes_after = std::ssize(encoded = encode_model(model));
    run.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
    finding = run.finding;
    if (page) {
      page->write(to_html(run, {model, gallery, loaded}));
      page->commit();
    }
    json = to_json(run);
    summary = summary_text(run);
  });
  return py::make_tuple(py::bytes(encoded), json, text_of(summary), text_of(finding));
}

py::tuple explain_rules(const Input& input, const std::vector<std::string>& names,
                        const RuleInputs& packs, const Arrays& bind, const Arrays& inputs,
                        const py::kwargs& keywords) {
  constexpr size_t kShownPlaces = 10;
  OptimizeOptions options = optimize_options(keywords);
  const Selection selection = selection_from(keywords);
  const std::string target = target_from(keywords);
  std::string json, summary;
  run_detached([&](const Notify& notify) {
    options.bind = tensors_from(bind);
    options.inputs = tensors_from(inputs);
    options.notify = notify;
    const ExplainedRun run =
        explain(model_from(input), packs_from(packs, target, options), names, selection, options);
    json = to_json(run);
    summary = to_text(run, kShownPlaces);
  });
  return py::make_tuple(json, text_of(summary));
}

py::tuple lint_rules(const RuleInputs& packs, bool strict) {
  std::vector<LintFinding> findings;
  run_detached([&](const Notify&) { findings = lint(packs_from(packs)); });
  return py::make_tuple(count_findings(findings, strict) == 0, to_json(findings, strict),
                        text_of(to_text(findings, strict)));
}

py::tuple test_rules(const RuleInputs& packs, const std::string& only) {
  Packs loaded;
  TestReport report;
  run_detached(
      [&](const Notify&) { report = run_examples(rules_named(loaded = packs_from(packs), only)); });
  return py::make_tuple(std::ranges::none_of(report.examples, &TestedExample::failed),
                        to_json(report), text_of(to_text(report)));
}

py::tuple check_models(const Input& first, const Input& second, const RuleInputs& packs,
                       const Arrays& inputs, const py::kwargs& keywords) {
  AuditOptions options;
  read_keyword(keywords, "outputs_only", options.outputs_only);
  read_keyword(keywords, "inputs_only", options.inputs_only);
  read_keyword(keywords, "non_empty", options.domain.non_empty);
  read_keyword(keywords, "no_broadcast", options.domain.no_broadcast);
  read_keyword(keywords, "tolerance", options.tolerance);
  read_keyword(keywords, "seed", options.seed);
  Audit result;
  run_detached([&](const Notify& notify) {
    options.inputs = tensors_from(inputs);
    options.ops = to_rule_set(packs_from(packs)).ops;
    options.notify = notify;
    Model original = model_from(first);
    result = audit(std::move(original), model_from(second, {.misfits = true}), options);
  });
  if (result.outcome == Verdict::Outcome::unchecked) throw Error(to_string(result));
  const Divergence place = result.divergence.value_or(Divergence());
  return py::make_tuple(py::dict("equivalent"_a = result.equivalent(), "error"_a = result.error,
                                 "value"_a = text_of(place.value), "node"_a = text_of(place.node),
                                 "summary"_a = text_of(to_string(result))),
                        arrays_of({result.inputs.begin(), result.inputs.end()}));
}

py::tuple fuzz_rules(const RuleInputs& packs, const py::kwargs& keywords) {
  FuzzOptions options;
  OptionalPath out, html;
  read_keyword(keywords, "out", out);
  read_keyword(keywords, "html", html);
  read_keyword(keywords, "only", options.rules);
  read_keyword(keywords, "cases", options.cases);
  read_keyword(keywords, "seed", options.seed);
  read_keyword(keywords, "guards", options.guards);
  read_keyword(keywords, "whole", options.whole);
  const std::filesystem::path folder = out.value_or("");
  FuzzReport report;
  run_detached([&](const Notify&) {
    report = fuzz(packs_from(packs), options);
    if (out) save_counterexamples(report, folder);
    if (html) write_file(*html, to_html(report, folder));
  });
  return py::make_tuple(report.passed(), to_json(report, folder), text_of(to_text(report, folder)));
}

py::tuple prove_rules(const RuleInputs& packs, const py::kwargs& keywords) {
  ProveOptions options;
  OptionalPath out;
  read_keyword(keywords, "out", out);
  read_keyword(keywords, "only", options.rules);
  read_keyword(keywords, "rank", options.rank);
  read_keyword(keywords, "effort", options.effort);
  const std::filesystem::path folder = out.value_or("");
  ProofReport report;
  run_detached([&](const Notify&) {
    report = prove(packs_from(packs), options);
    if (out) save_counterexamples(report, folder);
  });
  return py::make_tuple(report.count(ProofVerdict::proved) == report.rules.size(),
                        to_json(report, folder), text_of(to_text(report, folder)));
}

py::dict run_model(const Input& input, const Arrays& inputs) {
  NamedResults results;
  run_detached([&](const Notify& notify) {
    const Graph graph = model_from(input).graph;
    auto given = with_defaults(graph, arrange_inputs(graph, tensors_from(inputs), notify));
    try {
      results = name_results(graph, Program(Region::whole(graph)).run(std::move(given)));
    } catch (const Error& error) {
      fail("{}: {}", input.first, error.what());
    }
  });
  return arrays_of(results);
}

std::string match_pattern(const std::string& text, const Input& input, const RuleInputs& packs) {
  std::string json;
  run_detached([&](const Notify&) {
    const Packs loaded = packs_from(packs);
    const Query query = compile_query(text, loaded);
    Model model = model_from(input);
    declare_ops(model.graph, to_rule_set(loaded).ops);
    untie_axes(model.graph);
    json = to_json(find_matches(model.graph, query), query);
  });
  return json;
}

py::bytes self_contained(const std::string& path) {
  std::string encoded;
  run_detached([&](const Notify&) { encoded = encode_model(read_model(path)); });
  return encoded;
}

void translate_error(std::exception_ptr thrown) {
  try {
    std::rethrow_exception(std::move(thrown));
  } catch (const Error& error) {
    const py::object type = py::module_::import("tenon").attr("Error");
    PyErr_SetObject(type.ptr(), text_of(error.what()).ptr());
  }
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  py::register_local_exception_translator(translate_error);
  module.attr("VERSION") = TENON_VERSION;
  define_view(module);
  module.def("optimize", optimize_model)
      .def("explain", explain_rules)
      .def("lint", lint_rules)
      .def("test", test_rules)
      .def("check", check_models)
      .def("fuzz", fuzz_rules)
      .def("prove", prove_rules)
      .def("run", run_model)
      .def("match", match_pattern)
      .def("self_contained", self_contained)
      .def("shipped_packs", shipped_packs)
      .def("set_threads", kernels::set_thread_count);
}

}  // namespace tenon::python
