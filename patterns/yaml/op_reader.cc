#include "patterns/yaml/op_reader.h"

#include "engine/formats/model_file.h"
#include "engine/ops/registry.h"
#include "engine/ops/signature_text.h"
#include "patterns/yaml/rule_reader.h"

namespace tenon {
namespace {

Function read_plain_function(const Yaml& yaml, const std::string& domain, int version, int opset) {
  for (const char* key : {"name", "signature", "decomposition"}) {
    if (const Yaml* other = yaml.find(key))
      other->at.fail(fmt::format("an op with a 'function' has no '{}'", key));
  }
  const Yaml& text = yaml.required("function");
  const Model model = parse_model(text.embedded_text(
      fmt::format(R"(none () => () {{}} <domain: "{0}", opset_import: ["" : {1}, "{0}" : {2}]>)",
                  domain, opset, version)));
  if (model.graph.functions().size() != 1)
    text.at.fail("expected one function, such as: Twice (x) => (y) { y = Add(x, x) }");
  return *model.graph.functions().front();
}

Function read_decomposed_op(const Yaml& yaml, const std::string& domain, int version) {
  const Yaml& name = yaml.required("name");
  if (!is_identifier(name.text())) name.at.fail("an op's name has only letters, digits and '_'");
  if (domain == "ai.onnx")
    yaml.required("domain").at.fail("an op needs a domain other than ONNX's own");
  const Source signature = yaml.required("signature").embedded_text();
  Scanner in(signature, Scanner::Comments::hash);
  const auto schema = std::make_shared<Schema>(parse_signature(domain + "." + name.text(), in));
  const auto definition = std::make_shared<OpDefinition>();
  definition->decomposition = {yaml.required("decomposition").embedded_text(), *schema};
  complete_definition(*definition, false);
  return {.domain = domain,
          .name = name.text(),
          .opsets = {{domain, version}},
          .schema = schema,
          .definition = definition};
}

}  // namespace

Function read_declared_op(const Yaml& yaml, int opset) {
  const std::string domain = read_name(yaml.required("domain"));
  const int64_t version = yaml.find("version") ? yaml.required("version").integer() : 1;
  if (version < 1 || version > INT32_MAX)
    yaml.required("version").at.fail("this version is out of range");
  const bool is_decomposed =
      !yaml.find("function") && (yaml.find("signature") || yaml.find("decomposition"));
  Function op = is_decomposed ? read_decomposed_op(yaml, domain, static_cast<int>(version))
                              : read_plain_function(yaml, domain, static_cast<int>(version), opset);
  op.reference_only = true;
  return op;
}

}  // namespace tenon
