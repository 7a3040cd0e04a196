#pragma once

#include <string>
#include <string_view>

namespace kronika::data {

/// Vocabulary files spell each byte as one visible character, as GPT-2 did: a space is "Ġ".
std::string spell_bytes(std::string_view bytes);
/// The inverse. A token with a character outside the alphabet stands for itself.
std::string bytes_of_spelling(std::string_view spelling);

}  // namespace kronika::data
