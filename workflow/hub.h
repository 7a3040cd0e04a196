#pragma once

#include "base/files.h"

namespace kronika::workflow {

/// The folder of a model. An existing folder is returned as it is. A name on the Hugging Face hub, `owner/name` or
/// `owner/name@revision`, gives its snapshot in huggingface_hub's cache, after downloading what that lacks. A snapshot
/// that is whole is used without asking the hub for a newer one.
Path resolve_model(const Path& folder_or_name);

/// The same, but without downloading weights.
Path resolve_tokenizer(const Path& folder_or_name);

/// What to call a model in results: its hub name, or its folder's name, which for `run/model` is `run`.
std::string model_name(const Path& model);

}  // namespace kronika::workflow
