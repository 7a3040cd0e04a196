#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>

namespace kronika::simulator {

constexpr int64_t kPageBytes = 4096;

/// Fills memory with what reads as NaN in bf16 and fp32, and as a huge number in int32.
void poison(std::span<std::byte> bytes);
bool is_poisoned(std::span<const std::byte> bytes);

inline bool is_aligned(const void* pointer, uintptr_t bytes) {
  return reinterpret_cast<uintptr_t>(pointer) % bytes == 0;
}

/// Addresses that fault until `protect` opens them, and take up memory only once written.
std::span<std::byte> reserve_pages(int64_t bytes);
void protect(std::span<std::byte> pages, bool open);

/// The memory of all cards. An allocation starts poisoned and ends within 256 bytes of a page that always faults. Its
/// addresses are never used again.
class DeviceMemory {
 public:
  DeviceMemory();

  void* allocate(int card, int64_t bytes);
  void free(void* pointer);
  int64_t used_bytes(int card) const;

  /// Whether this is a device address, allocated or not. Safe in a signal handler.
  bool spans(const void* pointer) const { return pointer >= arena_.data() && pointer < arena_.data() + arena_.size(); }
  /// Whether these bytes lie within one allocation.
  bool holds(const void* pointer, int64_t bytes) const;

  /// Allocations fault too, except while queued work runs.
  void set_open(bool open) const;
  /// Refuses if anything was written between the end of an allocation and the next page, or just before its start.
  void check_margins() const;

 private:
  struct Allocation {
    int card;
    std::span<std::byte> bytes;
    std::span<std::byte> pages;
  };

  std::span<std::byte> arena_;
  int64_t next_offset_ = 0;
  int poison_file_;
  std::map<const void*, Allocation> allocations_;
};

}  // namespace kronika::simulator
