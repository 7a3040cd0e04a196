#pragma once

#include <functional>
#include <span>
#include <string_view>

#include "base/lines.h"
#include "data/tokenizer/tokenizer.h"

namespace kronika::data {

/// Passes to `write`, in order and in pieces, a line of decimal ids for each line of the files. `with_offsets`
/// writes each as id:begin:end, counted in the code points of its line.
void encode_lines(const Tokenizer& tokenizer, std::span<const InputFile> files, bool with_offsets, int threads,
                  const std::function<void(std::string_view)>& write);

}  // namespace kronika::data
