#pragma once

#include "engine/support/error.h"

namespace tenon {

/// Runs `work`. If it throws an Error, what `place` returns is put before the message.
/// The error keeps its kind.
template <class Place, class Work>
auto at_place(const Place& place, const Work& work) {
  try {
    return work();
  } catch (Error& error) {
    error.add_place(place());
    throw;
  }
}

template <class Work>
auto at_named(std::string_view kind, std::string_view name, const Work& work) {
  return at_place([&] { return fmt::format("{} '{}'", kind, name); }, work);
}

template <class Work>
auto in_file(std::string_view name, const Work& work) {
  return at_place([&] { return name; }, work);
}

}  // namespace tenon
