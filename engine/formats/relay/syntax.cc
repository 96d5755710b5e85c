#include "engine/formats/relay/syntax.h"

#include <fmt/core.h>

#include <utility>

#include "engine/formats/relay/tokens.h"
#include "engine/support/error.h"
#include "engine/support/words.h"

namespace tenon::relay {
namespace {

class ModuleParser {
 public:
  explicit ModuleParser(const Source& source) : in_(source, Scanner::Comments::slashes) {}

  Module parse() {
    Module module;
    module.is_before_tvm_0_7 = parse_version() < 5;
    while (in_.next_word() == "def" || in_.next_word() == "type") parse_definition(module);
    if (module.globals.empty()) {
      current_ = &module.script.emplace();
      current_->offset = in_.offset();
      current_->result = parse_sequence();
    }
    if (in_.accept("#[metadata]")) {
      module.metadata = in_.offset();
    } else if (!in_.at_end()) {
      in_.expected("'#[metadata]' or the end of the text");
    }
    return module;
  }

 private:
  /// The N of `v0.0.N` or of `#[version = "0.0.N"]`; the newest if there is neither.
  size_t parse_version() {
    constexpr size_t kNewest = 5;
    size_t version = in_.accept("v0.0.") ? in_.number<size_t>() : kNewest;
    if (!in_.accept("#[")) return version;
    for (const std::string_view token : {"version", "="}) in_.expect(token);
    if (const std::string text = in_.quoted(); text.starts_with("0.0.")) {
      version = index_in(std::string_view(text).substr(4)).value_or(kNewest);
    }
    in_.expect("]");
    return version;
  }

  void skip_braces() {
    in_.expect("{");
    in_.list_until("}", [&] { skip_item(in_); });
  }

  void parse_definition(Module& module) {
    if (in_.accept_word("type")) {  // importers add TVM's prelude, used or not
      in_.take(in_.rest().find('{'));
      return skip_braces();
    }
    in_.expect("def");
    const size_t start = in_.offset();
    const auto [entry, is_new] = module.globals.try_emplace(parse_name("@"));
    if (!is_new) in_.fail_at(start, fmt::format("@{} is defined twice", entry->first));
    const Scanner signature = in_;
    try {
      parse_procedure(entry->second);
    } catch (const Error&) {
      // The prelude is full of `match` and data types, and a model seldom calls it.
      in_ = signature;
      if (entry->first == "main" || !skip_procedure()) throw;
      entry->second = {.offset = start, .error = std::current_exception()};
      current_ = nullptr;
      unbind_down_to(0);
      type_parameters_.clear();
    }
  }

  /// False if the brackets do not match.
  bool skip_procedure() {
    try {
      if (in_.accept("[")) in_.list_until("]", [&] { skip_item(in_); });
      in_.expect("(");
      in_.list_until(")", [&] { skip_item(in_); });
      while (!in_.at("{") && !in_.at_end()) in_.take(1);
      skip_braces();
      return true;
    } catch (const Error&) {
      return false;
    }
  }

  std::string parse_name(std::string_view sigil) {
    const size_t length = in_.at(sigil) ? name_length(in_.rest().substr(1)) : 0;
    if (length == 0) in_.expected(fmt::format("a name that starts with '{}'", sigil));
    return std::string(in_.take(1 + length).substr(1));
  }

  void bind(const std::string& name, Slot slot) {
    slots_[name].push_back(slot);
    bound_.push_back(name);
  }

  void unbind_down_to(size_t count) {
    for (; bound_.size() > count; bound_.pop_back()) slots_[bound_.back()].pop_back();
  }

  Slot emit(size_t offset, Statement::Action action, std::vector<Slot> operands = {}) {
    current_->statements.push_back({offset, std::move(action), std::move(operands), next_slot_});
    return next_slot_++;
  }

  Annotation parse_optional_annotation() {
    if (in_.at("{")) skip_braces();  // a virtual device
    return in_.accept(":") ? parse_annotation(in_, type_parameters_) : Annotation{};
  }

  void parse_parameter() {
    Parameter parameter{in_.offset(), parse_name("%"), parse_optional_annotation(), next_slot_++};
    bind(parameter.name, parameter.slot);
    current_->parameters.push_back(std::move(parameter));
  }

  void parse_procedure(Procedure& procedure) {
    Procedure* outer = std::exchange(current_, &procedure);
    const size_t outer_names = bound_.size();
    const size_t outer_types = type_parameters_.size();
    procedure.offset = in_.offset();
    if (in_.accept("[")) {
      in_.list_until("]", [&] { type_parameters_.push_back(in_.word("a type parameter")); });
    }
    in_.expect("(");
    in_.list_until(")", [&] {
      if (!at_keyword()) return parse_parameter();
      skip_item(in_);  // Primitive=1, hash="..." and the like are for TVM's compiler
    });
    const size_t arrow = in_.offset();
    Annotation returned = in_.accept("->") ? parse_annotation(in_, type_parameters_) : Annotation{};
    in_.expect("{");
    const Slot result = parse_sequence();
    procedure.result = emit(arrow, Statement::Annotated{std::move(returned)}, {result});
    in_.expect("}");
    unbind_down_to(outer_names);
    type_parameters_.resize(outer_types);
    current_ = outer;
  }

  bool at_keyword() const {
    Scanner ahead = in_;
    return !ahead.take(in_.next_word().size()).empty() && ahead.at("=");
  }

  bool at_graph_binding() const {
    if (!in_.at("%")) return false;
    Scanner ahead = in_;
    ahead.take(1 + name_length(in_.rest().substr(1)));
    return ahead.at("=");
  }

  /// Bindings, then the expression that is their result.
  Slot parse_sequence() {
    const size_t outer_names = bound_.size();
    for (;; in_.expect(";")) {
      if (in_.accept_word("free_var")) {
        parse_parameter();
      } else if (in_.accept_word("let") || at_graph_binding()) {
        parse_binding();
      } else {
        break;
      }
    }
    const Slot result = parse_expression();
    unbind_down_to(outer_names);
    return result;
  }

  void parse_binding() {
    const size_t start = in_.offset();
    const std::string name = parse_name("%");
    Annotation type = parse_optional_annotation();
    in_.expect("=");
    const size_t earlier = current_->statements.size();
    Slot slot = parse_expression();
    if (current_->statements.size() > earlier) current_->statements.back().name = name;
    if (type.tensor || type.fields)
      slot = emit(start, Statement::Annotated{std::move(type)}, {slot});
    bind(name, slot);
  }

  Slot parse_expression() {
    const Scanner::Nested nested(in_);
    const size_t start = in_.offset();
    for (Slot slot = parse_primary();;) {
      if (in_.accept(".")) {
        slot = emit(start, Statement::Field{parse_field_index()}, {slot});
      } else if (in_.accept("(")) {
        std::vector<Slot> operands{slot};
        parse_arguments(operands);
        slot = emit(start, Statement::Apply{}, std::move(operands));
      } else {
        return slot;
      }
    }
  }

  size_t parse_field_index() {
    const std::string_view numeral = in_.next_numeral();  // in `.0.1`, this is "0.1"
    const std::optional<size_t> index = index_in(numeral.substr(0, numeral.find('.')));
    if (!index) in_.expected("the index of a field");
    in_.take(std::min(numeral.find('.'), numeral.size()));
    return *index;
  }

  static std::optional<size_t> index_in(std::string_view digits) {
    size_t index = 0;
    const char* end = digits.data() + digits.size();
    const auto [stop, error] = std::from_chars(digits.data(), end, index);
    return error == std::errc() && stop == end ? std::optional(index) : std::nullopt;
  }

  std::vector<Keyword> parse_arguments(std::vector<Slot>& operands) {
    std::vector<Keyword> keywords;
    in_.list_until(")", [&] {
      if (!at_keyword()) return operands.push_back(parse_expression());
      Keyword& keyword = keywords.emplace_back(Keyword{in_.word("an attribute")});
      in_.expect("=");
      keyword.literal = parse_literal(in_);
    });
    return keywords;
  }

  Slot parse_primary() {
    const size_t start = in_.offset();
    if (in_.at("%")) return parse_variable();
    if (in_.at("@")) return emit(start, Statement::Global{parse_name("@")});
    if (in_.at("(")) return parse_parenthesised();
    if (in_.at("meta[")) return emit(start, parse_meta());
    if (Tensor scalar = parse_scalar(in_)) return emit(start, Statement::Scalar{std::move(scalar)});
    if (in_.accept_word("fn")) {
      const auto procedure = std::make_shared<Procedure>();
      parse_procedure(*procedure);
      return emit(start, Statement::Lambda{procedure});
    }
    std::string name = in_.word("an expression");
    if (name == "if" || name == "match") {
      in_.fail_at(start, fmt::format("Relay's '{}' is not supported", name));
    }
    while (in_.accept(".")) name += "." + in_.word("the name of an op");
    in_.expect("(");
    std::vector<Slot> operands;
    std::vector<Keyword> keywords = parse_arguments(operands);
    return emit(start, Statement::Operator{name, std::move(keywords)}, std::move(operands));
  }

  /// `%input.1` is the variable of that name if there is one, else a field of `%input`.
  Slot parse_variable() {
    const std::string_view whole = in_.rest().substr(1, name_length(in_.rest().substr(1)));
    for (std::string_view name = whole;;) {
      if (const auto found = slots_.find(name); found != slots_.end() && !found->second.empty()) {
        in_.take(1 + name.size());
        return found->second.back();
      }
      const size_t dot = name.rfind('.');
      if (dot == std::string_view::npos || !index_in(name.substr(dot + 1))) break;
      name = name.substr(0, dot);
    }
    in_.fail(fmt::format("%{} is not defined{}", whole, suggestion(whole, bound_)));
  }

  Slot parse_parenthesised() {
    const size_t start = in_.offset();
    in_.expect("(");
    std::vector<Slot> fields;
    if (!in_.at(")")) {
      fields.push_back(parse_sequence());
      if (in_.accept(")")) return fields[0];
      in_.expect(",");
    }
    in_.list_until(")", [&] { fields.push_back(parse_expression()); });
    return emit(start, Statement::Tuple{}, std::move(fields));
  }

  Statement::Meta parse_meta() {
    for (const std::string_view token : {"meta", "[", "relay.Constant", "]", "["})
      in_.expect(token);
    Statement::Meta meta{in_.number<uint32_t>()};
    Scanner comment = in_;
    in_.expect("]");
    const std::string_view blanks = comment.rest().substr(0, in_.offset() - comment.offset());
    if (const size_t label = blanks.find("/* ty="); label != std::string_view::npos) {
      comment.take(label + std::size("/* ty"));
      meta.type = parse_annotation(comment).tensor;
    }
    return meta;
  }

  Scanner in_;
  Procedure* current_ = nullptr;
  Slot next_slot_ = 0;
  std::map<std::string, std::vector<Slot>, std::less<>> slots_;  // the innermost is last
  std::vector<std::string> bound_;                               // in scope, in order
  std::vector<std::string> type_parameters_;
};

}  // namespace

Module parse_module(const Source& source) { return ModuleParser(source).parse(); }

}  // namespace tenon::relay
