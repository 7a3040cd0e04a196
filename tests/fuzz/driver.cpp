// NAME_fuzz FOLDER SECONDS SEED: mutates a target's seeds, and keeps the inputs that reach new code. A sanitizer's
// report, an exception other than Error, a hang or too much memory ends it, with the input left in FOLDER/input.

#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdio>
#include <cstring>

#include "base/error.h"
#include "base/random.h"
#include "base/stopwatch.h"
#include "tests/fuzz/target.h"

// NOLINTBEGIN: the sanitizers' own interface, whose hooks can only reach globals
extern "C" {
int __sanitizer_install_malloc_and_free_hooks(void (*)(const volatile void*, size_t), void (*)(const volatile void*));
size_t __sanitizer_get_allocated_size(const volatile void*);
}

namespace {

std::array<bool, 1 << 20> reached;
int64_t edge_count = 0;
uintptr_t previous_block = 0;
std::atomic<int64_t> bytes_left = INT64_MAX / 2;

void on_allocation(const volatile void*, size_t bytes) {
  if ((bytes_left -= static_cast<int64_t>(bytes)) >= 0) return;
  bytes_left = INT64_MAX / 2;
  std::fputs("the reader allocates far more than its input holds\n", stderr);
  std::abort();
}

void on_release(const volatile void* memory) {
  bytes_left += static_cast<int64_t>(__sanitizer_get_allocated_size(memory));
}

}  // namespace

extern "C" void __sanitizer_cov_trace_pc() {
  const uintptr_t block = reinterpret_cast<uintptr_t>(__builtin_return_address(0));
  bool& seen = reached[(block ^ previous_block * 31) % reached.size()];
  previous_block = block;
  edge_count += !seen;
  seen = true;
}
// NOLINTEND

namespace kronika::fuzz {
namespace {

constexpr int64_t kSpareBytes = 32 << 20;
constexpr int64_t kBytesPerInputByte = 256;
constexpr size_t kMaxInputBytes = 1 << 20;
constexpr int kHangSeconds = 30;

void mutate(std::string& input, const std::string& donor, Random random) {
  constexpr std::array<int64_t, 10> kExtremes{0, 1, -1, 127, 255, 65535, INT32_MAX, 1LL << 32, INT64_MAX, INT64_MIN};
  enum class Draw { kind, place, length, value };
  const size_t place = random.at(Draw::place).below(input.size() + 1);
  const size_t length = 1 + random.at(Draw::length).below(1 << random.below(7));
  const Random value = random.at(Draw::value);
  const int64_t extreme = kExtremes[value.below(kExtremes.size())];
  const std::string piece = donor.substr(value.below(donor.size() + 1), length);
  switch (random.at(Draw::kind).below(16)) {
    case 0:
      input.resize(place);
      break;
    case 1:
    case 2:
      input.erase(place, length);
      break;
    case 3:
    case 4:
      input.insert(place, piece);
      break;
    case 5:
    case 6:
      input.replace(place, piece.size(), piece);
      break;
    case 7:
      for (uint64_t count = value.at(0).below(300); count > 0; --count) input.insert(place, piece);
      break;
    case 8:
      input.replace(place, length % 4, std::to_string(extreme));
      break;
    case 9:
    case 10: {
      const size_t width = size_t{1} << (length % 4);
      input.replace(place, width, reinterpret_cast<const char*>(&extreme), width);
      break;
    }
    case 11:
    case 12:
      input.replace(place, 1, 1, static_cast<char>(input[place] ^ (1 << value.below(8))));
      break;
    default:
      input.replace(place, 1, 1, static_cast<char>(value.bits()));
  }
  input.resize(std::min(input.size(), kMaxInputBytes));
}

/// Returns the reader's refusal, or "" if it took the input.
std::string attempt(const std::string& input, const Path& folder) {
  std::filesystem::remove(folder / "input");  // some file systems flush a file that is overwritten
  File::create(folder / "input").write(input);
  const std::vector<char> exact(input.begin(), input.end());  // so that reading a byte too far is seen
  alarm(kHangSeconds);
  bytes_left = kSpareBytes + kBytesPerInputByte * std::ssize(input);
  std::string refusal;
  try {
    read({exact.data(), exact.size()}, folder / "scratch");
  } catch (const Error& failure) {
    refusal = failure.what();
  }
  bytes_left = INT64_MAX / 2;
  return refusal;
}

void run(const Path& folder, double seconds, Random random) {
  std::filesystem::create_directories(folder / "scratch");
  std::vector<std::string> kept = seeds();
  for (const std::string& seed : kept) {
    const std::string refusal = attempt(seed, folder);
    require(refusal.empty(), "a seed is refused: {}", refusal);
  }
  int64_t tried = 0;
  int64_t taken = 0;
  for (const Stopwatch clock; clock.seconds() < seconds; ++tried) {
    const Random own = random.at(tried);
    std::string input = kept[own.at(0).below(kept.size())];
    for (uint64_t left = 1 + own.below(3); left > 0; --left) {
      mutate(input, kept[own.at(1).below(kept.size())], own.at(2).at(left));
    }
    const int64_t before = edge_count;
    taken += attempt(input, folder).empty() ? 1 : 0;
    if (edge_count > before) kept.push_back(std::move(input));
  }
  fmt::print("{} inputs, {} of them valid; {} edges reached; no fault\n", tried, taken, edge_count);
}

}  // namespace
}  // namespace kronika::fuzz

// NOLINTNEXTLINE(bugprone-exception-escape): an exception that escapes is a finding
int main(int count, char** arguments) {
  kronika::require(count == 4, "usage: NAME_fuzz FOLDER SECONDS SEED");
  __sanitizer_install_malloc_and_free_hooks(on_allocation, on_release);
  kronika::fuzz::run(arguments[1], std::stod(arguments[2]), kronika::Random(std::stoull(arguments[3])));
}
