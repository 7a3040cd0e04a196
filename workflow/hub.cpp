#include "workflow/hub.h"

#include "base/error.h"

namespace kronika::workflow {

Path resolve_model(const Path& folder_or_name) {
  require(std::filesystem::is_directory(folder_or_name), "{}: no such model folder", folder_or_name.string());
  return folder_or_name;
}

}  // namespace kronika::workflow
