#include "tests/support/scratch.h"

#include <cstdlib>

namespace kronika::testing {

Scratch::Scratch() {
  std::string name = std::filesystem::temp_directory_path() / "kronika-test-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw_file_error("create", name);
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

Path Scratch::write(const Path& name, std::string_view content) const {
  Path file = path_ / name;
  std::filesystem::create_directories(file.parent_path());
  File::create(file).write(content);
  return file;
}

Path source_path(const Path& relative) { return KRONIKA_SOURCE_DIR / relative; }

}  // namespace kronika::testing
