#include "patterns/yaml/document.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "engine/support/limits.h"

namespace tenon {
namespace {

/// Within { } or [ ], YAML ends an unquoted value at its first comma.
void refuse_if_cut_at_comma(const Yaml& yaml) {
  const std::string& text = yaml.scalar;
  const std::string_view written = std::string_view(yaml.at.source->text()).substr(yaml.at.offset);
  if (!yaml.is_quoted && std::ranges::count(text, '(') > std::ranges::count(text, ')') &&
      written.starts_with(text + ","))
    yaml.at.fail("within YAML's { } or [ ], a comma ends the value; put this expression in quotes");
}

/// YAML takes a leading '!' and the word at it out of the value. Only the standard tags, such as
/// `!!str`, were surely meant as tags.
void refuse_tag(std::string_view tag, const Location& at) {
  constexpr std::string_view kStandardPrefix = "tag:yaml.org,2002:", kBlank = " \t\n";
  constexpr std::string_view kStandard[] = {"str", "int", "float", "bool", "null", "seq", "map"};
  if (tag.empty() || tag == "?") return;
  if (tag.starts_with(kStandardPrefix) &&
      std::ranges::count(kStandard, tag.substr(kStandardPrefix.size())) > 0)
    return;
  // A quoted value is reported with the tag "!" too, so only the text tells them apart.
  const std::string& text = at.source->text();
  size_t start = at.offset;
  while (start < text.size() && (text[start] == '&' || text[start] == '#'))
    start = text.find_first_not_of(kBlank,
                                   text.find_first_of(text[start] == '&' ? kBlank : "\n", start));
  if (start < text.size() && text[start] == '!')
    at.source->fail_at(start, "YAML reads '!' as a tag; for negation, write 'not'");
}

class YamlConverter {
 public:
  explicit YamlConverter(std::shared_ptr<const Source> source) : source_(std::move(source)) {}

  Location locate(const YAML::Mark& mark) const {
    return {source_, std::min<size_t>(std::max(mark.pos, 0), source_->text().size())};
  }

  Yaml convert(const YAML::Node& node, int depth) {
    constexpr size_t kBytesPerNode = 100;  // so that aliases of one long text count for their size
    Yaml yaml{.at = locate(node.Mark())};
    nodes_ += 1 + static_cast<int64_t>(node.Scalar().size() / kBytesPerNode);
    if (depth > limits::kNesting)
      yaml.at.fail(fmt::format("this is nested more than {} deep", limits::kNesting));
    if (nodes_ > limits::kYamlNodes)
      yaml.at.fail(fmt::format("with its aliases expanded, the file has more than {} nodes",
                               limits::kYamlNodes));
    refuse_tag(node.Tag(), yaml.at);
    if (node.IsScalar()) {
      yaml.kind = Yaml::Kind::scalar;
      yaml.scalar = node.Scalar();
      yaml.is_quoted = node.Tag() == "!";
    } else if (node.IsSequence()) {
      yaml.kind = Yaml::Kind::sequence;
      for (const YAML::Node& item : node) yaml.sequence.push_back(convert(item, depth + 1));
    } else if (node.IsMap()) {
      yaml.kind = Yaml::Kind::mapping;
      convert_entries(node, depth, yaml.mapping);
    }
    return yaml;
  }

 private:
  void convert_entries(const YAML::Node& node, int depth, std::vector<Yaml::Entry>& entries) {
    std::set<std::string> keys;
    std::vector<Yaml::Entry> merged;
    for (const auto& pair : node) {
      Yaml::Entry entry{convert(pair.first, depth + 1), convert(pair.second, depth + 1)};
      refuse_if_cut_at_comma(entry.key);
      refuse_if_cut_at_comma(entry.value);
      if (!keys.insert(entry.key.text()).second)
        entry.key.at.fail(fmt::format("the key '{}' is given twice", entry.key.scalar));
      // An empty value has no place of its own.
      if (entry.value.kind == Yaml::Kind::null) entry.value.at = entry.key.at;
      if (entry.key.scalar != "<<") {
        entries.push_back(std::move(entry));
        continue;
      }
      for (const Yaml& other : entry.value.items())
        merged.insert(merged.end(), other.entries().begin(), other.entries().end());
    }
    for (Yaml::Entry& entry : merged) {
      if (keys.insert(entry.key.scalar).second) entries.push_back(std::move(entry));
    }
  }

  std::shared_ptr<const Source> source_;
  int64_t nodes_ = 0;
};

/// YAML takes `[0, f(a, b)]` for a list of three, which join up to the same text again.
std::string expression_text(const Yaml& yaml, bool is_item) {
  if (yaml.kind == Yaml::Kind::mapping)
    yaml.at.fail("expected an expression; one that holds ': ' needs quotes");
  if (yaml.kind == Yaml::Kind::null) yaml.at.fail("expected an expression");
  if (yaml.kind == Yaml::Kind::scalar)
    return is_item && yaml.is_quoted ? '"' + yaml.scalar + '"' : yaml.scalar;
  std::vector<std::string> items;
  for (const Yaml& item : yaml.sequence) items.push_back(expression_text(item, true));
  return fmt::format("[{}]", fmt::join(items, ", "));
}

template <class T>
T parse_number(const Yaml& yaml, std::string_view what) {
  std::string_view text = yaml.text();
  if (text.starts_with('+')) text.remove_prefix(1);
  T number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    yaml.at.fail(fmt::format("expected {}, found '{}'", what, text));
  return number;
}

/// yaml-cpp reads the first and ignores the rest.
void refuse_further_documents(const Source& source, size_t start) {
  const std::string_view text = source.text();
  size_t marker = std::string_view::npos;
  for (size_t end = text.find('\n', start); end < text.size(); end = text.find('\n', end + 1)) {
    std::string_view line = text.substr(end + 1, text.find('\n', end + 1) - end - 1);
    if (line.starts_with("---") || line.starts_with("...")) {
      marker = end + 1;
      line.remove_prefix(3);
    }
    const size_t content = line.find_first_not_of(" \t");
    if (marker != std::string_view::npos && content < line.size() && line[content] != '#')
      source.fail_at(marker, "a rule file holds one YAML document");
  }
}

}  // namespace

const std::string& Yaml::text() const {
  if (kind != Kind::scalar)
    at.fail(kind == Kind::null ? "a value is missing here"
                               : "expected a single value, not a list or mapping");
  return scalar;
}

int64_t Yaml::integer() const { return parse_number<int64_t>(*this, "an integer"); }
double Yaml::real() const { return parse_number<double>(*this, "a number"); }

bool Yaml::boolean() const {
  bool value = false;
  if (!YAML::convert<bool>::decode(YAML::Node(text()), value))
    at.fail(fmt::format("expected true or false, found '{}'", scalar));
  return value;
}

std::span<const Yaml> Yaml::items() const {
  return kind == Kind::sequence || kind == Kind::null ? std::span(sequence) : std::span(this, 1);
}

std::span<const Yaml::Entry> Yaml::entries() const {
  if (kind != Kind::mapping && kind != Kind::null)
    at.fail("expected a mapping of 'key: value' lines");
  return mapping;
}

const Yaml* Yaml::find(std::string_view key) const {
  for (const Entry& entry : entries()) {
    if (entry.key.scalar == key) return &entry.value;
  }
  return nullptr;
}

const Yaml& Yaml::required(std::string_view key) const {
  if (!find(key)) at.fail(fmt::format("the key '{}' is missing", key));
  return *find(key);
}

Expr Yaml::expression() const {
  refuse_if_cut_at_comma(*this);
  return parse_expression(expression_text(*this, false), at);
}

Source Yaml::embedded_text(std::string_view prefix) const {
  const std::string& file = at.source->text();
  const std::string_view first_line = std::string_view(text()).substr(0, scalar.find('\n'));
  const size_t found = file.find(first_line, at.offset);
  const std::string_view before =
      std::string_view(file).substr(0, found == std::string::npos ? at.offset : found);
  const std::string indent(before.size() - (before.rfind('\n') + 1), ' ');
  std::string padded =
      std::string(prefix) + std::string(std::ranges::count(before, '\n'), '\n') + indent;
  for (const char c : scalar) {
    padded += c;
    if (c == '\n') padded += indent;
  }
  return {at.source->name(), padded};
}

Yaml parse_yaml(const std::shared_ptr<const Source>& source) {
  YamlConverter converter(source);
  try {
    const YAML::Node root = YAML::Load(source->text());
    Yaml document = converter.convert(root, 0);
    refuse_further_documents(*source, document.at.offset);
    return document;
  } catch (const YAML::Exception& error) {
    const Location at = converter.locate(error.mark);
    if (error.msg == YAML::ErrorMsg::BAD_FILE)  // how yaml-cpp refuses to go deeper
      at.fail(fmt::format("this is nested more than {} deep", limits::kNesting));
    const std::string& text = source->text();
    if (const size_t space = text.find(":\u00A0"); space != std::string::npos)
      source->fail_at(space + 1, "not valid YAML: this is a no-break space; use a plain one");
    if (text.starts_with("```")) source->fail_at(0, "not valid YAML: remove Markdown's ``` lines");
    const size_t start = at.offset == 0 ? 0 : text.rfind('\n', at.offset - 1) + 1;
    const std::string_view line =
        std::string_view(text).substr(start, text.find('\n', start) - start);
    const bool has_tab =
        line.substr(0, line.find_first_not_of(" \t")).find('\t') != std::string_view::npos;
    const bool has_expression = line.find_first_of("([") != std::string_view::npos;
    at.fail(fmt::format("not valid YAML: {}{}", error.msg,
                        has_tab ? "; YAML is indented with spaces, not tabs"
                        : has_expression
                            ? "; an expression needs quotes if it starts with [ or a quote, or "
                              "holds ': '; within { } or [ ], also if it holds ',', '?', '*' or '['"
                            : ""));
  }
}

}  // namespace tenon
