// A product packs its smaller operand once, for all threads. The other one is cut into strips, and a task packs one
// strip and multiplies it by the whole of the shared one. So no element is packed twice.
#include "kernels/matmul.h"

#include <atomic>

#include "kernels/cpu/onednn.h"
#include "tensor/values.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/matmul.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/product-inl.h"

HWY_BEFORE_NAMESPACE();
namespace kronika::kernels::cpu::HWY_NAMESPACE {
namespace {

/// The inner dimension is summed in blocks of about 256 steps, and shared in slabs of several blocks.
constexpr int64_t block_depth(Format format) {
  return is_int8(format) ? kMaxByteDepth : format == Format::fp32 ? 256 : 512;
}
constexpr int64_t kSlabDepth = 4096;
/// A block of a strip of columns fills half of the smallest second-level cache in use. So does one of a strip of rows,
/// together with the columns that it meets at a time.
constexpr int64_t kStripColumns = 256;
constexpr int64_t kStripRows = 16 * kTileRows;
constexpr int64_t kMetColumns = 128;
constexpr int64_t kMinTaskProducts = 1 << 17;

struct Blocks {
  Blocks(int64_t inner_size, Format format)
      : total(inner_size),
        count(std::max<int64_t>(1, ceil_div(total, block_depth(format)))),
        depth(round_up(ceil_div(std::max<int64_t>(total, 1), count), kRunDepth)) {}

  Range operator[](int64_t block) const { return {block * depth, std::min(depth, total - block * depth)}; }

  int64_t total;
  int64_t count;
  int64_t depth;
};

/// Block `block` of a right operand of `columns` columns, among those that lie one after another in `memory`.
Right right_block(void* memory, int64_t columns, int64_t block, int64_t depth, const Blocks& blocks, Format format) {
  return Right::in(static_cast<float*>(memory) + block * Right::size(columns, blocks.depth, format), columns, depth,
                   format);
}

template <class Input>
class Multiplication {
 public:
  Multiplication(Backend& backend, const Matmul& product)
      : backend_(backend),
        product_(product),
        format_(product.packed_b.empty() ? backend.tuning().format(product.a.dtype(), product.allow_fixed_point)
                                         : product.packed_b.front().format),
        blocks_(product.k(), format_),
        slab_blocks_(std::min(blocks_.count, kSlabDepth / blocks_.depth)),
        part_columns_(product.packed_b.empty() ? product.n() : product.packed_b.front().columns),
        by_rows_(2 * product.m() >= product.n()),
        result_(product.c) {}

  void run() {
    Scratch shared = backend_.shared_scratch();
    const std::span<const Range> strips = cut_strips(shared);
    if (result_.is_bf16 && slab_blocks_ < blocks_.count) sums_ = shared.take_matrix(result_.rows, result_.columns);
    const bool shares = !by_rows_ || product_.packed_b.empty();
    if (shares) {
      const int64_t size = by_rows_ ? Right::size(result_.columns, blocks_.depth, format_)
                                    : Left::size(result_.rows, blocks_.depth, format_);
      shared_words_ = shared.take(slab_blocks_ * size);
    }
    for (int64_t first = 0; first < blocks_.count; first += slab_blocks_) {
      const Range slab{first, std::min(slab_blocks_, blocks_.count - first)};
      if (shares) pack_shared(slab);
      backend_.for_tasks(std::ssize(strips),
                         [&](int64_t task, Scratch scratch) HWY_ATTR { multiply_strip(strips[task], slab, scratch); });
    }
  }

 private:
  /// Strips shrink towards the end, so that the threads finish together.
  std::span<const Range> cut_strips(Scratch& scratch) const {
    const int64_t total = by_rows_ ? result_.rows : result_.columns;
    const int64_t part = by_rows_ ? total : part_columns_;
    const int64_t unit = by_rows_ ? 2 * kTileRows : kTileColumns;
    const int64_t products = result_.rows * result_.columns / total * std::max<int64_t>(blocks_.total, 1);
    const int64_t least = std::max<int64_t>(2 * kTileRows, kMinTaskProducts / products);
    auto* const strips = scratch.take<Range>(total / unit + total / part);
    size_t count = 0;
    for (int64_t first = 0; first < total; first = strips[count++].end()) {
      const int64_t fair = backend_.threads() == 1 ? total : 2 * (total - first) / (3 * backend_.threads());
      const int64_t size = std::min(round_up(std::max(fair, least), unit), by_rows_ ? kStripRows : kStripColumns);
      strips[count] = {first, std::min(size, part - first % part)};
    }
    return {strips, count};
  }

  Matrix<Input> of_a(Range rows, int64_t block) const {
    const Matrix<Input> a(product_.a);
    return product_.transpose_a ? a.slice(blocks_[block], rows) : a.slice(rows, blocks_[block]);
  }

  Matrix<Input> of_b(int64_t block, Range columns) const {
    const Matrix<Input> b(product_.b);
    return product_.transpose_b ? b.slice(columns, blocks_[block]) : b.slice(blocks_[block], columns);
  }

  Left shared_left(int64_t block) const {
    return Left::in(shared_words_ + block % slab_blocks_ * Left::size(result_.rows, blocks_.depth, format_),
                    result_.rows, blocks_[block].count, format_, product_.transpose_a);
  }

  /// From `column` to the end of its part.
  Right shared_right(int64_t block, int64_t column) const {
    const bool lasting = !product_.packed_b.empty();
    return right_block(lasting ? product_.packed_b[column / part_columns_].words.get() : shared_words_, part_columns_,
                       lasting ? block : block % slab_blocks_, blocks_[block].count, blocks_, format_)
        .from(column % part_columns_);
  }

  void pack_shared(Range slab) const {
    const int64_t total = by_rows_ ? result_.columns : result_.rows;
    const int64_t fair = ceil_div(total * slab.count, 2 * backend_.threads());
    const int64_t size = round_up(std::clamp<int64_t>(fair, 16, kStripColumns), by_rows_ ? kTileColumns : kTileRows);
    const int64_t pieces = ceil_div(total, size);
    backend_.for_tasks(slab.count * pieces, [&](int64_t task, Scratch scratch) HWY_ATTR {
      const int64_t block = slab.first + task / pieces;
      const int64_t first = task % pieces * size;
      const Range piece{first, std::min(size, total - first)};
      if (by_rows_) {
        pack(of_b(block, piece), product_.transpose_b, shared_right(block, first), scratch);
      } else {
        pack(of_a(piece, block), product_.transpose_a, shared_left(block).from(first), scratch);
      }
    });
  }

  void multiply_strip(Range strip, Range slab, Scratch scratch) const {
    const Range rows = by_rows_ ? strip : Range{0, result_.rows};
    const Range columns = by_rows_ ? Range{0, result_.columns} : strip;
    const AnyMatrix result = result_.slice(rows, columns);
    AnyMatrix sums = sums_.data ? sums_.slice(rows, columns) : result;
    if (sums.is_bf16 && blocks_.count > 1) sums = scratch.take_matrix(rows.count, columns.count);
    AnyMatrix start = product_.accumulate ? result : AnyMatrix();
    if (product_.bias) start = AnyMatrix::repeated(product_.bias).slice(rows, columns);

    for (int64_t block = slab.first; block < slab.end(); ++block) {
      const AnyMatrix& addend = block == 0 ? start : sums;
      const AnyMatrix& target = block == blocks_.count - 1 ? result : sums;
      Scratch nested = scratch;
      if (!by_rows_) {
        const Right right = product_.packed_b.empty()
                                ? packed_right(of_b(block, strip), product_.transpose_b, format_, nested)
                                : shared_right(block, strip.first);
        multiply(shared_left(block), right, target, addend);
        continue;
      }
      const Left left = packed_left(of_a(strip, block), product_.transpose_a, format_, nested);
      for (int64_t first = 0; first < columns.count;) {
        const Range met{first, std::min(kMetColumns, part_columns_ - first % part_columns_)};
        const Range all{0, rows.count};
        multiply(left, shared_right(block, first), target.slice(all, met), addend.slice(all, met));
        first = met.end();
      }
    }
  }

  Backend& backend_;
  const Matmul& product_;
  Format format_;
  Blocks blocks_;
  int64_t slab_blocks_;
  int64_t part_columns_;
  bool by_rows_;  // the strips are of `a`
  AnyMatrix result_;
  AnyMatrix sums_;  // of a bf16 result, from one slab to the next
  float* shared_words_ = nullptr;
};

void matmul(Backend& backend, const Matmul& product) {
  if (product.c.count() == 0) return;
  const bool fp32 = product.a.dtype() == DType::fp32;
  const bool try_onednn = fp32 ? backend.tuning().onednn_fp32 : backend.tuning().onednn_bf16;
  if (try_onednn && product.packed_b.empty() && product.k() > 0 && backend.onednn().multiply(product)) return;
  fp32 ? Multiplication<float>(backend, product).run() : Multiplication<BFloat16>(backend, product).run();
}

/// Packs the rows of `weight` from `first` on that make one panel. Returns whether they are finite.
bool pack_panel(const Tensor& weight, int64_t first, const PackedFactor& factor, Scratch scratch) {
  const Tensor source = weight.slice_rows(first, std::min(kTileColumns, factor.columns - first));
  const Matrix<float> wide(scratch.take(source.count()), source.rows(), factor.depth, factor.depth);
  const std::span values(wide.data, source.count());
  widen_to_fp32(source, values);
  const auto pack_blocks = [&](auto rows) HWY_ATTR {
    const Blocks blocks(factor.depth, factor.format);
    for (int64_t block = 0; block < blocks.count; ++block) {
      const Right right =
          right_block(factor.words.get(), factor.columns, block, blocks[block].count, blocks, factor.format);
      pack(rows.slice({0, rows.rows}, blocks[block]), true, right.from(first), scratch);
    }
  };
  if (factor.precision == DType::bf16) {
    const Matrix<BFloat16> narrow(scratch.take<BFloat16>(source.count()), wide.rows, wide.columns, wide.stride);
    copy_matrix(wide, narrow);
    pack_blocks(narrow);
  } else {
    pack_blocks(wide);
  }
  return all_finite(values);
}

std::vector<PackedFactor> pack_all(Backend& backend, std::span<const Tensor> weights, DType precision) {
  const Format format = backend.tuning().format(precision, true);
  std::vector<PackedFactor> factors;
  std::vector<int64_t> offsets{0};
  std::vector<std::pair<size_t, int64_t>> panels;
  for (const Tensor& weight : weights) {
    const Blocks blocks(weight.columns(), format);
    offsets.push_back(offsets.back() + blocks.count * Right::size(weight.rows(), blocks.depth, format));
    for (int64_t first = 0; first < weight.rows(); first += kTileColumns) panels.emplace_back(factors.size(), first);
    factors.push_back({.columns = weight.rows(), .depth = weight.columns(), .precision = precision, .format = format});
  }
  const std::shared_ptr<void> memory = allocate_host(offsets.back() * int64_t{sizeof(float)});
  for (size_t index = 0; index < factors.size(); ++index) {
    factors[index].words = {memory, static_cast<float*>(memory.get()) + offsets[index]};
  }
  // Long stretches keep the threads from waiting for the same new pages.
  backend.for_rows(std::ssize(panels), kStripColumns, [&](int64_t first, int64_t last) HWY_ATTR {
    std::vector<Scratch::Buffer> buffers;
    for (const auto& [index, row] : std::span(panels).subspan(first, last - first)) {
      const bool finite = pack_panel(weights[index], row, factors[index], Scratch(buffers));
      if (!finite) std::atomic_ref(factors[index].finite) = false;
    }
  });
  return factors;
}

}  // namespace
}  // namespace kronika::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kronika::kernels::cpu {
KRONIKA_CPU_LAUNCH(Matmul, matmul)

HWY_EXPORT(pack_all);
std::vector<PackedFactor> pack_factors(Backend& backend, std::span<const Tensor> weights, DType precision) {
  return HWY_DYNAMIC_DISPATCH(pack_all)(backend, weights, precision);
}
}  // namespace kronika::kernels::cpu
#endif
