#pragma once

#include <gmock/gmock.h>

#include <string_view>

#include "base/error.h"
#include "base/files.h"

namespace kronika::testing {

/// A temporary folder that goes when the test ends.
class Scratch {
 public:
  Scratch();
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  const Path& path() const { return path_; }
  Path operator/(const Path& name) const { return path_ / name; }
  /// Writes a file, with its folders, and returns its path.
  Path write(const Path& name, std::string_view content) const;

 private:
  Path path_;
};

/// A file of the repository.
Path source_path(const Path& relative);

}  // namespace kronika::testing

/// Expects an Error whose message holds `text`.
#define EXPECT_ERROR(statement, text) \
  EXPECT_THAT([&] { statement; }, ::testing::ThrowsMessage<::kronika::Error>(::testing::HasSubstr(text)))
