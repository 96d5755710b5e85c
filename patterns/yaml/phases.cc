#include "patterns/yaml/phases.h"

#include <algorithm>

namespace tenon {
namespace {

/// Each list keeps its order. Where that leaves a choice, the earlier list comes first.
std::vector<std::string> merged(std::vector<std::span<const PhaseDefinition>> lists) {
  std::vector<std::string> order;
  const auto can_come_next = [&](std::span<const PhaseDefinition> candidate) {
    return std::ranges::none_of(lists, [&](std::span<const PhaseDefinition> list) {
      return std::ranges::count(list.subspan(1), candidate[0].name, &PhaseDefinition::name) > 0;
    });
  };
  while (!lists.empty()) {
    const auto next = std::ranges::find_if(lists, can_come_next);
    if (next == lists.end()) {
      lists.back()[0].at.fail(
          fmt::format("the phase '{}' comes at another place in the 'phases' of another pack",
                      lists.back()[0].name));
    }
    order.push_back((*next)[0].name);
    for (auto& list : lists) list = list.subspan(list[0].name == order.back() ? 1 : 0);
    std::erase_if(lists, [](const auto& list) { return list.empty(); });
  }
  return order.empty() ? std::vector<std::string>{kMainPhase} : order;
}

}  // namespace

Phases::Phases(const Packs& packs) {
  std::vector<std::span<const PhaseDefinition>> lists;
  for (const auto& pack : with_includes(packs)) {
    if (!pack->phases.empty()) lists.emplace_back(pack->phases);
    for (const PhaseDefinition& phase : pack->phases) {
      for (const std::string& guest : phase.guests) by_name_[guest].insert(phase.name);
      Packs named = with_includes(pack->includes);
      std::erase_if(named,
                    [&](const auto& p) { return std::ranges::count(phase.guests, p->name) == 0; });
      for (const auto& guest : with_includes(named)) by_pack_[guest.get()].insert(phase.name);
    }
  }
  order_ = merged(std::move(lists));
}

std::set<std::string> Phases::of(const Pack& pack, const std::string& name,
                                 const std::string& own) const {
  std::set<std::string> phases = {own};
  if (const auto found = by_name_.find(name); found != by_name_.end())
    phases.insert(found->second.begin(), found->second.end());
  if (const auto found = by_pack_.find(&pack); found != by_pack_.end())
    phases.insert(found->second.begin(), found->second.end());
  return phases;
}

}  // namespace tenon
