#pragma once

namespace hpcsched {

// One visitor for std::visit from a lambda per alternative.
template <typename... Handlers>
struct Overloaded : Handlers... {
  using Handlers::operator()...;
};

}  // namespace hpcsched
