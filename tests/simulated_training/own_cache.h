#pragma once

#include <gtest/gtest.h>

#include <cstdlib>

#include "tests/support/scratch.h"

namespace kronika::testing {

/// Gives the test's own process an empty cache.
class OwnCache : public ::testing::Test {
 protected:
  OwnCache() { setenv("XDG_CACHE_HOME", (scratch / "cache").c_str(), 1); }

  Scratch scratch;
};

}  // namespace kronika::testing
