#include "patterns/yaml/recorded_proofs.h"

#include <sstream>

#include "engine/support/embedded.h"

namespace tenon {

std::span<const EmbeddedFile> embedded_proofs();

RecordedProof recorded_proof(const std::string& shipped_rule) {
  const std::string_view table = embedded_proofs().front().text;
  const size_t row = table.find("\n" + shipped_rule + "\t");
  if (row == std::string_view::npos) return {};
  std::istringstream fields(std::string(table.substr(row, table.find('\n', row + 1) - row)));
  std::string name;
  RecordedProof proof;
  fields >> name >> proof.verdict;
  if (proof.verdict == "proved") fields >> proof.rank;
  return proof;
}

}  // namespace tenon
