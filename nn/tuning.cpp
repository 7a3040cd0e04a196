#include "nn/tuning.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/checksum.h"
#include "base/environment.h"
#include "base/json.h"
#include "base/log.h"
#include "kernels/timer.h"
#include "tensor/values.h"

namespace kronika::nn {
namespace {

/// Piece by piece, so that a fault in a few rows is not lost in the whole.
bool values_agree(const Tensor& actual, const Tensor& expected, double tolerance) {
  static constexpr int64_t kPiece = 1 << 18;
  const auto piece_of = [](const Tensor& tensor, int64_t first) {
    std::vector<float> values(std::min(kPiece, tensor.count() - first));
    widen_to_fp32(tensor.view({tensor.count()}).slice_rows(first, std::ssize(values)), values);
    return values;
  };
  for (int64_t first = 0; first < expected.count(); first += kPiece) {
    const std::vector<float> own = piece_of(actual, first);
    const std::vector<float> wanted = piece_of(expected, first);
    if (own != wanted && !(relative_error(own, wanted) <= tolerance)) return false;
  }
  return true;
}

/// Watches a pass, and times the variants of each operation that has no choice yet, on the pass's own tensors.
class Tuner {
 public:
  explicit Tuner(const kernels::Context& context) : context_(context), stream_(context.stream()), timer_(stream_) {}

  void operator()(const kernels::Work& work, const std::function<void()>& run) const {
    kernels::Choices& choices = context_.choices();
    if (work.variants == 1 || choices.find(work)) return run();

    constexpr int kRepeats = 7;
    constexpr double kClearGain = 0.98;  // what noise alone rarely gives
    const kernels::Backup inputs(stream_, work.consumed);
    const int variants = work.parts.empty() || fusion_is_right(work, inputs, run) ? work.variants : 1;
    int best = 0;
    double best_seconds = INFINITY;
    for (int variant = 0; variant < variants; ++variant) {
      choices.set(work, variant);
      const double seconds = timer_.median_seconds(inputs, kRepeats, run);
      if (seconds >= kClearGain * best_seconds) continue;
      best = variant;
      best_seconds = seconds;
    }
    choices.set(work, best);
    inputs.restore();
    run();
    stream_.synchronize();
  }

 private:
  /// Running the parts also makes their own choices.
  bool fusion_is_right(const kernels::Work& work, const kernels::Backup& inputs,
                       const std::function<void()>& run) const {
    const auto results_of = [&](int variant) {
      for (const Tensor& result : work.results) stream_.zero(result);
      inputs.restore();
      context_.choices().set(work, variant);
      run();
      std::vector<Tensor> results;
      results.reserve(work.results.size());
      for (const Tensor& result : work.results) results.push_back(stream_.to_host(result));
      return results;
    };
    const std::vector<Tensor> expected = results_of(kernels::kInParts);
    const bool right = std::ranges::equal(
        results_of(kernels::kFused), expected,
        [&](const auto& own, const auto& of_parts) { return values_agree(own, of_parts, work.tolerance); });
    if (!right) log_warning("the fused {} gives other values than its parts on this GPU, so it is not used", work.name);
    return right;
  }

  const kernels::Context& context_;
  Stream& stream_;
  kernels::Timer timer_;
};

/// Text that is damaged, or is for something else, counts as none.
bool adopt_if_for(const kernels::Context& context, const std::string& text, const std::string& subject) {
  try {
    if (Json::parse(text).at("for") != subject) return false;
    adopt_variants(context, text);
    return true;
  } catch (const Json::exception&) {
    return false;
  }
}

std::string text_of(const Path& file) {
  std::error_code absent;
  return std::filesystem::exists(file, absent) ? read_file(file) : "";
}

}  // namespace

void adopt_variants(const kernels::Context& context, const std::string& text) {
  Json::parse(text).at("variants").get_to(context.choices().variants);
}

std::string choose_variants(const kernels::Context& context, const std::string& job, const std::string& saved,
                            const std::function<void()>& pass) {
  const DeviceInfo& card = context.stream().info();
  const std::string subject = fmt::format("kronika {}, cuBLASLt {}, {} with {} multiprocessors; {}", kVersion,
                                          context.library_version(), card.name, card.multiprocessors, job);
  if (adopt_if_for(context, saved, subject)) return saved;
  const Path file = cache_folder() / "kronika" / fmt::format("choices-{}.json", Checksum().add(subject).hex());
  if (std::string cached = text_of(file); adopt_if_for(context, cached, subject)) return cached;

  log_info("timing the kernels' variants, once for this card and model");
  context.choices() = {};
  {
    const kernels::Observation timing(context, Tuner(context));
    pass();
  }
  // Of runs that start together, all follow the one that ended its timing first.
  if (std::string cached = text_of(file); adopt_if_for(context, cached, subject)) return cached;
  std::string text = Json{{"for", subject}, {"variants", context.choices().variants}}.dump();
  try {
    std::filesystem::create_directories(file.parent_path());
    write_file_atomically(file, text);
  } catch (const std::exception& failure) {
    log_warning("the choices cannot be cached, so a repeat may round differently; XDG_CACHE_HOME moves the cache: {}",
                failure.what());
  }
  return text;
}

}  // namespace kronika::nn
