#include "engine/check/sample_inputs.h"

#include "engine/check/sampler.h"
#include "engine/graph/footprint.h"

namespace tenon {

std::vector<Datum> complete_inputs(const Graph& graph, std::vector<Datum> given, uint64_t seed) {
  const Region region = Region::whole(graph);
  const Profile profile;
  const Sampler sampler(region, profile);
  Recipe recipe{.sizes = sizes_of(region, given), .integers = Recipe::Integers::bits};
  for (const std::string& symbol : sampler.symbols()) recipe.sizes.emplace(symbol, 1);
  return within_memory_limit([&] { return sampler.draw(recipe, seed, std::move(given)); });
}

}  // namespace tenon
