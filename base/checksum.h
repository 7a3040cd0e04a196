#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>

struct XXH3_state_s;

namespace kronika {

/// The 64-bit XXH3 of a stream of bytes, as `xxhsum -H3` prints it.
class Checksum {
 public:
  Checksum();
  Checksum& add(std::span<const std::byte> bytes);
  Checksum& add(std::string_view text) { return add(std::as_bytes(std::span(text))); }
  std::string hex() const;

 private:
  std::unique_ptr<XXH3_state_s, void (*)(XXH3_state_s*)> state_;
};

/// The same, of one text.
uint64_t hash_of(std::string_view text);

}  // namespace kronika
