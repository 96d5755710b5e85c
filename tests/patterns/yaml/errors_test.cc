#include "engine/support/files.h"
#include "tests/patterns/harness.h"
#include "tests/scratch.h"

namespace tenon {
namespace {

using Rows = std::initializer_list<std::pair<const char*, const char*>>;

/// In each text, '@' marks where the message must point.
void check_errors(const std::string& before, Rows rows, const std::string& after = "") {
  for (const auto& [marked, message] : rows) {
    std::string text = before + marked + after;
    const size_t offset = text.find('@');
    text.erase(offset, 1);
    INFO(text);
    const std::string error = error_from([&] { pack_from(text); });
    CHECK(error.substr(0, error.find(' ')) == Source("pack.yaml", text).place(offset) + ":");
    CHECK_THAT(error, contains(message));
  }
}

const std::string kRuleStart = "format: 1\nrules:\n  - name: R\n    ";

TEST_CASE("a YAML tag never swallows a part of an expression") {
  const std::string start = kRuleStart + "match: Neg(Neg(x))\n    rewrite: x\n    requires: ";
  check_errors(start, {
                          {"@! rank(x) == 2", "write 'not'"},
                          {"@!proved(True)", "write 'not'"},
                          {"@!!True and False", "write 'not'"},
                          {"@!<a> True", "write 'not'"},
                          {"@! 'rank(x) == 2'", "write 'not'"},
                          {"[True, @! True]", "write 'not'"},
                          {"@! [True]", "write 'not'"},
                          {"&guard # why\n      @! True", "write 'not'"},
                          {"@!\n      - True", "write 'not'"},
                      });
  for (const char* guard : {"'rank(x) != 2'", "&guard 'True'", "!!str True", ">\n      True"})
    CHECK_NOTHROW(pack_from(start + guard));
}

TEST_CASE("mistakes in a pattern") {
  check_errors(kRuleStart + "rewrite: x\n    match: ",
               {
                   {"@Rleu(x)", "unknown op 'Rleu'; did you mean 'Relu'?"},
                   {"is_op(@\"relu\")(x)", "did you mean 'Relu'?"},
                   {"@is_op(Relu)(x)", "in quotes"},
                   {"Add(x, @is_constnt())", "did you mean 'is_constant'?"},
                   {"Add(x, @is_constant)", "needs brackets"},
                   {"@Conv(x)", "too few inputs (1); write Conv(X, W, B?)"},
                   {"@Relu(x, y)", "too many inputs"},
                   {"Elu(x, @alhpa=1)", "did you mean 'alpha'?"},
                   {"ReduceSum(x, @axes=[1])", "'axes' is an input of ReduceSum"},
                   {"Unsqueeze(x, @axes=[0])", "'axes' is an input of Unsqueeze"},
                   {"Softmax(x, @dim=1)", "no attribute 'dim'; it has axis"},
                   {"Transpose(x, perm=@p)", "write NODE.attrs.perm"},
                   {"all_users(@y, Relu(x))", "a name that the second uses"},
                   {"Neg(@all_users(x, Relu(x)))", "can only be a root"},
                   {"x @^ 2", "write '**' for '^'"},
                   {"Elu(x, @alpha='a')", "expected a number"},
                   {"Elu(alpha=1, @x)", "inputs come before attributes"},
                   {"Add(x, wildcard(@dtpye='int8'))", "did you mean 'dtype'?"},
                   {"Add(x, wildcard(dtype=@'flaot32'))", "did you mean 'float32'?"},
                   {"Add(x, wildcard(shape=[@n]))", "with _ for any"},
                   {"Add(x, wildcard(rank=@99))", "expected a rank"},
                   {"Add(x, is_constant(1, @tolerance='a'))", "a small number"},
                   {"Relu(x @> 0)", "conditions belong in 'requires'"},
                   {"Split(x)[@i]", "the number of an output"},
                   {"@dominates(x, y)", "takes 3 arguments, not 2"},
                   {"regrouped(@Relu(x))", "a product or a sum"},
                   {"Relu(x@", "expected ',' or ')', found the end"},
                   {"Relu(x) @y", "expected an operator or the end"},
                   {"Relu(@$)", "unexpected '$'"},
                   {"Add(x,@\u00A0x)", "no-break space"},
                   {"Add(x, @1e999)", "out of range"},
                   {"'Add(x,   @Rleu(y))'", "unknown op"},
                   {">\n      Add(x,\n          @Rleu(y))", "unknown op"},
                   {"\n      @a: Relu(a)", "defined in terms of itself"},
                   {"\n      @scale: is_constant()\n      root: Mul(x, scael)",
                    "nothing uses 'scale'; did you mean 'scael'?"},
                   {"\n      @f(a): Relu(x)", "belongs in the pack's 'patterns'"},
               });
}

TEST_CASE("mistakes in a guard or a rewrite") {
  check_errors(kRuleStart + "match: Elu(input)\n    rewrite: input\n    requires:\n      - ",
               {
                   {"rank(@inptu) == 1", "unbound name 'inptu'; did you mean 'input'?"},
                   {"@rnak(input) == 1", "did you mean 'rank'?"},
                   {"@rank(input, 1)", "rank takes 1 argument, not 2"},
                   {"dtype(input) == @float32", "in quotes"},
                   {"dtype(input) == @'double'", "did you mean 'float64'?"},
                   {"root.attrs.@alhpa == 1", "did you mean 'alpha'?"},
                   {"root.@alpha == 1", "write root.attrs.alpha"},
                   {"root.@shape == [1]", "write shape(root)"},
                   {"input.@shape == [1]", "write shape(input)"},
                   {"input.attrs.@alpha == 1", "so it has no 'attrs'"},
                   {"rank(input) @= 1", "write '=='"},
                   {"@Cast(input)", "Cast needs the attribute 'to'"},
                   {"Unsqueeze(input, @axes=[0])", "'axes' is an input of Unsqueeze"},
                   {"input.@op == Elu", "not the pattern of an op"},
                   {"@root(input)", "root.op(...)"},
                   {"rank(input@?)", "'?' belongs in a pattern"},
                   {"True @&& True", "write 'and'"},
                   {"dtype(input) == @\"int8", "not closed"},
                   {"@!True", "write 'not'"},
               });
}

TEST_CASE("mistakes in the keys of a rule") {
  check_errors(kRuleStart + "match: Relu(x)\n    ",
               {
                   {"@rewirte: x", "unknown key 'rewirte'; did you mean 'rewrite'?"},
                   {"@match: x", "given twice"},
                   {"rewrite: Elu(x, alpha=1, @alpha=2)", "'alpha' is given twice"},
                   {"@rewrite:", "expected an expression"},
                   {"rewrite: {@x: x}", "'x' is an input of the match"},
                   {"rewrite: {@rot: x}", "did you mean 'root'?"},
                   {"rewrite: x\n    priority: @high", "expected an integer"},
                   {"rewrite: x\n    tolerance: @2", "less than 1"},
                   {"rewrite: x\n    enabled: @maybe", "expected true or false"},
                   {"rewrite: x\n    let: {@x: 1}", "a name in the pattern already"},
                   {"rewrite: x\n    let: {@a: a}", "in terms of itself"},
                   {"rewrite: x\n    examples: [@{becomes: g}]", "'graph' is missing"},
                   {"rewrite: x\n    examples: [{graph: g, becomes: g, refused_by: @opset}]",
                    "becomes nothing"},
                   {"rewrite: x\n    partition: @true", "not both"},
                   {"partition: @false", "expected true"},
                   {"partition: {name: @a b}", "letters, digits"},
                   {"partition: {domain: @ai.onnx}", "other than ONNX's own"},
                   {"rewrite: x\n  - @name: R\n    match: x\n    rewrite: x",
                    "the name 'R' is taken at pack.yaml:3:5"},
               });
}

TEST_CASE("mistakes in a pack") {
  check_errors(
      "",
      {
          {"@", "starts with 'format: 1'"},
          {"format:@\u00A01\npack: p", "no-break space"},
          {"@```yaml\nformat: 1\n```", "Markdown"},
          {"format: @2", "needs a newer Tenon"},
          {"format: 1\n@rule: []", "did you mean 'rules'?"},
          {"format: 1\npack: @../up", "a name is made of"},
          {"format: 1\ninclude: [@defualt]", "did you mean 'default'?"},
          {"format: 1\n@...\nrules: []", "one YAML document"},
          {"format: 1\nlet:\n  f(a, @a): a", "'a' is given twice"},
          {"format: 1\n@---\nformat: 1", "one YAML document"},
          {"format: 1\nrules:\n  - @name: R\n    match: x", "'rewrite' is missing"},
          {"format: 1\npatterns:\n  p: Relu(@p)", "in terms of itself"},
          {"format: 1\npatterns:\n  p(a): Relu(a)\n  q: Neg(@p)", "takes 1 argument"},
          {"format: 1\nmoves:\n  - {name: M, start: Mul, commit: @always}",
           "expected no_tags_left"},
          {"format: 1\nmoves:\n  - {name: M, start: Mul, commit: {cost: {@Mull: 1}}}",
           "did you mean 'Mul'?"},
          {"format: 1\nmoves:\n  - {name: M, start: Mul, commit: no_tags_left, no_more_work: "
           "@Mull}",
           "did you mean 'Mul'?"},
          {"format: 1\nmoves:\n  - extend: @M", "no included pack has a move"},
          {"format: 1\nops:\n  - domain: d\n    function: |\n      F (x) => (y) { y = Relu(x @}",
           "expected"},
          {"format: 1\nrules:\n- name: R\n  match: {a: Relu(x), b: Neg(y)}\n  rewrite: @{a: x, b: "
           "y}",
           "shares no name"},
          {"format: 1\nrules: [{name: R, match: @Add(x, y), rewrite: x}]",
           "a comma ends the value"},
          {"format: 1\nrules: [{name: R, match: Neg(x), rewrite: x, worth: [@max(1, 2)]}]",
           "a comma ends the value"},
      });
  CHECK_THAT(error_from([] { pack_of_rules("- {name: R, match: Conv(x, w, b?), rewrite: x}"); }),
             contains("quotes"));
  CHECK_THAT(error_from([] { pack_from("format: 1\nrules:\n\t- name: R"); }), contains("not tabs"));
}

TEST_CASE("all errors of a file come at once, each with its line") {
  CHECK(error_from([] {
          pack_of_rules(
              "- name: A\n  match: Rleu(x)\n  rewrite: x\n- name: B\n  match: Neg(x)\n  rewrite: "
              "Abs(x, x)\n");
        }) ==
        "pack.yaml:4:10: unknown op 'Rleu'; did you mean 'Relu'?\n"
        "    match: Rleu(x)\n"
        "           ^\n"
        "pack.yaml:8:12: too many inputs (2); write Abs(X)\n"
        "    rewrite: Abs(x, x)\n"
        "             ^");
}

TEST_CASE("input past a limit is refused") {
  const auto nested = [](const std::string& open, char close, size_t depth) {
    std::string text;
    for (size_t i = 0; i < depth; ++i) text += open;
    return text + "x" + std::string(close == '\0' ? 0 : depth, close);
  };
  std::string aliases = "format: 1\ndoc:\n- &a0 [x, x, x, x]\n",
              patterns = "format: 1\npatterns:\n  p0: Relu\n";
  for (int i = 1; i < 30; ++i) {
    aliases += fmt::format("- &a{0} [*a{1}, *a{1}, *a{1}, *a{1}]\n", i, i - 1);
    patterns += fmt::format("  p{0}: p{1} + p{1}\n", i, i - 1);
  }
  const std::string rule = kRuleStart + "rewrite: x\n    match: ";
  for (const auto& [text, message] : std::vector<std::pair<std::string, std::string>>{
           {rule + nested("Relu(", ')', 5000), "nested more than 100 deep"},
           {rule + nested("x + ", '\0', 5000), "more than 300 levels deep"},
           {rule + "regrouped(a * b * c * d * e * f * x)", "1 to 6 terms"},
           {"format: 1\ndoc: " + nested("[", ']', 200), "nested more than 100 deep"},
           {"format: 1\ndoc: &a [*a]", "nested more than 100 deep"},
           {aliases, "with its aliases expanded"},
           {patterns, "too large"},
       }) {
    const std::string source = text;
    CHECK_THAT(error_from([&] { pack_from(source); }), contains(message));
  }
}

TEST_CASE("files include by relative path, but not in a circle") {
  const ScratchFolder folder;
  write_file(folder / "a.yaml",
             "format: 1\ninclude: b.yaml\nrules: {name: R, match: twice, rewrite: root}");
  write_file(folder / "b.yaml", "format: 1\npatterns: {twice: Neg(Neg(x))}");
  CHECK(with_includes({Library().load(folder / "a.yaml")}).size() == 2);
  write_file(folder / "b.yaml", "format: 1\ninclude: a.yaml");
  CHECK_THAT(error_from([&] { Library().load(folder / "a.yaml"); }), contains("includes itself"));
}

}  // namespace
}  // namespace tenon
