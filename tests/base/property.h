#pragma once

#include <cstdlib>
#include <sstream>

#include <gtest/gtest.h>
#include <rapidcheck.h>

namespace hpcsched {

// Checks `property` on generated cases, and shrinks one that fails. The seed is fixed unless
// RC_PARAMS gives another.
template <typename Property>
void ExpectProperty(Property property) {
  setenv("RC_PARAMS", "seed=1 max_success=300", /*overwrite=*/0);
  const rc::detail::TestResult result = rc::detail::checkTestable(property);
  if (result.is<rc::detail::SuccessResult>()) return;
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  ADD_FAILURE() << message.str();
}

// From `min` to `max`, both included, whatever RapidCheck's present size.
template <typename Integer>
Integer Draw(Integer min, Integer max) {
  return *rc::gen::resize(100, rc::gen::inRange<Integer>(min, max + 1));
}

}  // namespace hpcsched
