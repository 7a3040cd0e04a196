#include "train/run/tensorboard.h"

#include <crc32c/crc32c.h>

#include <bit>

namespace kronika::train {
namespace {

enum WireType { kVarint = 0, kFixed64 = 1, kBytes = 2, kFixed32 = 5 };

template <class Value>
std::string raw(Value value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

std::string varint(uint64_t value) {
  std::string bytes;
  for (; value >= 128; value >>= 7) bytes += static_cast<char>(value | 128);
  return bytes + static_cast<char>(value);
}

std::string field(int number, WireType type, const std::string& payload) {
  return varint(number << 3 | type) + (type == kBytes ? varint(payload.size()) : "") + payload;
}

std::string with_checksum(const std::string& bytes) {
  return bytes + raw(std::rotr(crc32c::Crc32c(bytes), 15) + 0xa282ead8U);
}

std::string event(double time, const std::string& fields) {
  const std::string message = field(1, kFixed64, raw(time)) + fields;
  return with_checksum(raw(uint64_t{message.size()})) + with_checksum(message);
}

}  // namespace

std::string tensorboard_header(double time) { return event(time, field(3, kBytes, "brain.Event:2")); }

std::string tensorboard_scalars(double time, int64_t step, const Figures& figures) {
  std::string summary;
  for (const auto& [tag, value] : figures) {
    summary += field(1, kBytes, field(1, kBytes, tag) + field(2, kFixed32, raw(static_cast<float>(value))));
  }
  return event(time, field(2, kVarint, varint(step)) + field(5, kBytes, summary));
}

}  // namespace kronika::train
