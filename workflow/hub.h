#pragma once

#include "base/files.h"

namespace kronika::workflow {

/// The folder of a model. An existing folder is returned as it is.
Path resolve_model(const Path& folder_or_name);

}  // namespace kronika::workflow
