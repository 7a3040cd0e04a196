#include "tests/simulator/memory.h"

#include <driver_types.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "base/arithmetic.h"
#include "tests/simulator/refusal.h"
#include "tests/simulator/simulator.h"

namespace kronika::simulator {
namespace {

constexpr int64_t kArenaBytes = int64_t{1} << 42;
constexpr int64_t kGapBytes = 1 << 20;
constexpr int64_t kAlignmentBytes = 256;
constexpr int64_t kPoisonFileBytes = 4 << 20;

std::byte poison_at(const std::byte* address) {
  return std::byte{is_aligned(address, 2) ? uint8_t{0xff} : uint8_t{0x7f}};
}

std::byte* map_pages(std::byte* address, int64_t bytes, int file = -1) {
  const int flags = MAP_PRIVATE | MAP_NORESERVE | (address ? MAP_FIXED : 0) | (file < 0 ? MAP_ANONYMOUS : 0);
  void* pages = mmap(address, bytes, PROT_NONE, flags, file, 0);
  require(pages != MAP_FAILED, "the simulator cannot map {} bytes", bytes);
  return static_cast<std::byte*>(pages);
}

}  // namespace

void poison(std::span<std::byte> bytes) {
  for (std::byte& byte : bytes) byte = poison_at(&byte);
}

bool is_poisoned(std::span<const std::byte> bytes) {
  std::byte differences{};
  for (const std::byte& byte : bytes) differences |= byte ^ poison_at(&byte);
  return differences == std::byte{};
}

std::span<std::byte> reserve_pages(int64_t bytes) { return {map_pages(nullptr, bytes), static_cast<size_t>(bytes)}; }

void protect(std::span<std::byte> pages, bool open) {
  require(mprotect(pages.data(), pages.size(), open ? PROT_READ | PROT_WRITE : PROT_NONE) == 0,
          "the simulator cannot protect {} bytes", pages.size());
}

DeviceMemory::DeviceMemory() : arena_(reserve_pages(kArenaBytes)), poison_file_(memfd_create("poison", MFD_CLOEXEC)) {
  std::vector<std::byte> content(kPoisonFileBytes);
  poison(content);
  require(write(poison_file_, content.data(), content.size()) == kPoisonFileBytes, "the simulator cannot start");
}

void* DeviceMemory::allocate(int card, int64_t bytes) {
  const int64_t padded = round_up(bytes, kAlignmentBytes);
  const int64_t mapped = round_up(padded + kAlignmentBytes, kPageBytes);
  refuse_unless(
      bytes <= settings().memory_bytes - used_bytes(card) && next_offset_ + mapped + 2 * kGapBytes < kArenaBytes,
      cudaErrorMemoryAllocation, "out of memory");
  const auto pages = arena_.subspan(next_offset_ + kGapBytes, mapped);
  next_offset_ += kGapBytes + mapped;
  // Private views of one file: poisoned, yet free of cost until written.
  for (int64_t offset = 0; offset < mapped; offset += kPoisonFileBytes) {
    map_pages(&pages[offset], std::min(kPoisonFileBytes, mapped - offset), poison_file_);
  }
  const auto usable = pages.last(padded).first(bytes);
  allocations_[usable.data()] = {card, usable, pages};
  return usable.data();
}

void DeviceMemory::free(void* pointer) {
  const auto node = allocations_.extract(pointer);
  refuse_unless(!node.empty(), cudaErrorInvalidValue, "the pointer is not the start of an allocation");
  map_pages(node.mapped().pages.data(), std::ssize(node.mapped().pages));
}

int64_t DeviceMemory::used_bytes(int card) const {
  int64_t total = 0;
  for (const auto& [start, allocation] : allocations_) {
    if (allocation.card == card) total += std::ssize(allocation.bytes);
  }
  return total;
}

bool DeviceMemory::holds(const void* pointer, int64_t bytes) const {
  const auto after = allocations_.upper_bound(pointer);
  if (after == allocations_.begin()) return false;
  const std::span<std::byte> all = std::prev(after)->second.bytes;
  return static_cast<const std::byte*>(pointer) - all.data() + bytes <= std::ssize(all);
}

void DeviceMemory::set_open(bool open) const {
  for (const auto& [start, allocation] : allocations_) protect(allocation.pages, open);
}

void DeviceMemory::check_margins() const {
  for (const auto& [start, allocation] : allocations_) {
    const auto [card, bytes, pages] = allocation;
    const std::span before(bytes.data() - kAlignmentBytes, bytes.data());
    const std::span after(bytes.data() + bytes.size(), pages.data() + pages.size());
    if (is_poisoned(before) && is_poisoned(after)) continue;
    poison(before);  // so that later work is not blamed
    poison(after);
    throw Refusal(cudaErrorIllegalAddress, "a write just outside an allocation of {} bytes", bytes.size());
  }
}

}  // namespace kronika::simulator
