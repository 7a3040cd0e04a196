#include "tensor/pytorch_file.h"

#include <archive.h>
#include <archive_entry.h>

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "base/error.h"
#include "tensor/pickle.h"

namespace kronika {
namespace {

using Bytes = std::span<const std::byte>;
using Kind = Pickle::Kind;
using Value = Pickle::Value;
using Blocks = std::map<std::string, Bytes, std::less<>>;

constexpr size_t kMaxNameBytes = 1000;
constexpr std::string_view kOrderedDictionary = "collections.OrderedDict";
constexpr std::string_view kTensor = "torch._utils._rebuild_tensor_v2";
constexpr std::string_view kParameter = "torch._utils._rebuild_parameter";

struct StorageType {
  std::string_view name;
  size_t element_bytes;
  std::optional<DType> dtype;
};
constexpr std::array<StorageType, 10> kStorageTypes{{{"torch.FloatStorage", 4, DType::fp32},
                                                     {"torch.BFloat16Storage", 2, DType::bf16},
                                                     {"torch.HalfStorage", 2, DType::fp16},
                                                     {"torch.DoubleStorage", 8, DType::fp64},
                                                     {"torch.IntStorage", 4, DType::int32},
                                                     {"torch.LongStorage", 8, DType::int64},
                                                     {"torch.ShortStorage", 2},
                                                     {"torch.CharStorage", 1},
                                                     {"torch.ByteStorage", 1},
                                                     {"torch.BoolStorage", 1}}};

bool is_allowed(const std::string& name) {
  return name == kOrderedDictionary || name == kTensor || name == kParameter ||
         std::ranges::count(kStorageTypes, name, &StorageType::name) > 0;
}

std::string_view text_of(Bytes bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

std::string_view name_in(const Value& value) {
  require(value.as(Kind::text).text.size() <= kMaxNameBytes, "a name is longer than {} bytes", kMaxNameBytes);
  return value.text;
}

bool calls(const Value& value, std::string_view function) {
  return value.kind == Kind::call && value.at(0).qualified_name() == function;
}

/// What a persistent id says: ("storage", type, key, device, count), and before PyTorch 1.6 also None.
struct Storage {
  explicit Storage(const Value& reference) {
    const Value& id = reference.as(Kind::reference).at(0).as(Kind::sequence);
    type = std::ranges::find(kStorageTypes, id.at(1).qualified_name(), &StorageType::name);
    require(type != kStorageTypes.end(), "its pickle is damaged");
    require(id.items.size() < 6 || id.at(5).kind == Kind::other, "storage views of PyTorch 0.3 are not supported");
    key = name_in(id.at(2));
  }

  const StorageType* type;
  std::string_view key;
};

std::vector<int64_t> sizes_in(const Value& tuple) {
  std::vector<int64_t> sizes;
  for (const Value* item : tuple.as(Kind::sequence).items) sizes.push_back(item->as(Kind::integer).integer);
  return sizes;
}

/// Turns the pickled dictionary into tensors over the storages' bytes.
class StateReader {
 public:
  StateReader(const FileBytes& file, const Blocks& storages)
      : file_(file), storages_(storages), copy_budget_bytes_(4 * std::ssize(file.bytes)) {}

  TensorFile read(const Value& root) && {
    const bool ordered = calls(root, kOrderedDictionary);
    if (ordered && !root.at(1).items.empty()) {  // Python 2 passes the pairs as an argument
      for (const Value* pair : root.at(1).at(0).items) add(name_in(pair->at(0)), pair->at(1));
    }
    const size_t count = (ordered ? root : root.as(Kind::dictionary)).items.size();
    for (size_t i = ordered ? 2 : 0; i < count; i += 2) add(name_in(root.at(i)), root.at(i + 1));
    return std::move(content_);
  }

 private:
  void add(std::string_view name, const Value& value) {
    const Value& tensor = calls(value, kParameter) ? value.at(1).at(0) : value;
    require(calls(tensor, kTensor), "{:?} is not a tensor, and only a plain dictionary of tensors is read", name);
    const Value& arguments = tensor.at(1);  // storage, offset, sizes, strides
    const Storage storage(arguments.at(0));
    const size_t rank = arguments.at(2).items.size();
    if (!storage.type->dtype || rank > Shape::kMaxRank) {
      content_.skipped[std::string(name)] = storage.type->name;
      return;
    }
    const auto block = storages_.find(storage.key);
    require(block != storages_.end(), "the data of {:?} is missing", name);
    require(arguments.at(3).items.size() == rank, "its pickle is damaged");

    const int64_t offset = arguments.at(1).as(Kind::integer).integer;
    const std::vector<int64_t> sizes = sizes_in(arguments.at(2));
    const std::vector<int64_t> strides = sizes_in(arguments.at(3));
    const double count = claimed_count(sizes);
    auto end = static_cast<double>(offset) + 1;
    for (size_t axis = 0; axis < rank; ++axis) {
      end += (static_cast<double>(sizes[axis]) - 1) * static_cast<double>(strides[axis]);
    }
    const bool forwards = offset >= 0 && std::ranges::none_of(strides, [](int64_t stride) { return stride < 0; });
    const size_t stored = block->second.size() / storage.type->element_bytes;
    require(count == 0 || (count > 0 && forwards && end <= static_cast<double>(stored)), "{:?} reaches beyond its data",
            name);
    const DType dtype = *storage.type->dtype;
    content_.tensors[std::string(name)] =
        count == 0 ? file_.view(file_.bytes.data(), dtype, Shape(sizes))
                   : contiguous(block->second.data() + offset * size_of(dtype), dtype, Shape(sizes), strides);
  }

  Tensor contiguous(const std::byte* start, DType dtype, const Shape& shape, const std::vector<int64_t>& strides) {
    bool in_order = true;
    int64_t count = 1;
    for (int axis = shape.rank() - 1; axis >= 0; count *= shape[axis--]) {
      in_order = in_order && (shape[axis] == 1 || strides[axis] == count);
    }
    if (in_order) return file_.view(start, dtype, shape);

    const int64_t width = size_of(dtype);
    copy_budget_bytes_ -= count * width;
    require(copy_budget_bytes_ >= 0, "its tensors repeat their data to many times the file's size");
    Tensor copy = Tensor::host(dtype, shape);
    for (int64_t element = 0; element < count; ++element) {
      int64_t source = 0;
      int64_t rest = element;
      for (int axis = shape.rank() - 1; axis >= 0; rest /= shape[axis--]) source += rest % shape[axis] * strides[axis];
      std::memcpy(copy.data<std::byte>() + element * width, start + source * width, width);
    }
    return copy;
  }

  const FileBytes& file_;
  const Blocks& storages_;
  int64_t copy_budget_bytes_;
  TensorFile content_;
};

/// By their paths below the archive's one folder. PyTorch does not compress them, so they lie in `bytes` as they are.
Blocks zip_members(Bytes bytes) {
  const std::unique_ptr<archive, int (*)(archive*)> zip(archive_read_new(), archive_read_free);
  const auto check = [](bool sound) { require(sound, "the archive is damaged or cut short"); };
  archive_read_support_format_zip_seekable(zip.get());
  archive_read_set_options(zip.get(), "zip:ignorecrc32");  // PyTorch may leave the sums out
  check(archive_read_open_memory(zip.get(), bytes.data(), bytes.size()) == ARCHIVE_OK);

  Blocks members;
  archive_entry* entry = nullptr;
  for (int status = 0; (status = archive_read_next_header(zip.get(), &entry)) != ARCHIVE_EOF;) {
    check(status >= ARCHIVE_WARN && archive_entry_pathname(entry) != nullptr);
    const std::string_view path = archive_entry_pathname(entry);
    Bytes& member = members[std::string(path.substr(path.find('/') + 1))];
    if (archive_entry_size(entry) == 0) continue;
    const void* block = nullptr;
    size_t size = 0;
    la_int64_t offset = 0;
    check(archive_read_data_block(zip.get(), &block, &size, &offset) == ARCHIVE_OK);
    const uintptr_t start = reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(bytes.data());
    require(start < bytes.size(), "{:?} is compressed, which torch.save never does", path);
    check(size <= bytes.size() - start && std::cmp_equal(size, archive_entry_size(entry)));
    member = bytes.subspan(start, size);
  }
  return members;
}

TensorFile parse_zip(const FileBytes& file) {
  Blocks members = zip_members(file.bytes);
  require(members.contains("data.pkl"), "the archive was not written by torch.save");
  require(text_of(members["byteorder"]) != "big", "big-endian tensors are not supported");
  Blocks storages;
  constexpr std::string_view kFolder = "data/";
  for (const auto& [path, bytes] : members) {
    if (path.starts_with(kFolder)) storages[path.substr(kFolder.size())] = bytes;
  }
  return StateReader(file, storages).read(Pickle(members["data.pkl"], is_allowed).root());
}

/// Five pickles (a magic number, a version, the machine, the dictionary, the storages' keys), and then for each key a
/// count of elements and the elements.
TensorFile parse_legacy(const FileBytes& file) {
  Bytes rest = file.bytes;
  constexpr std::string_view kMagic = "\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";
  require(text_of(rest).substr(0, 32).find(kMagic) != std::string_view::npos,
          "the file is cut short or was not written by torch.save");
  for (int skipped = 0; skipped < 3; ++skipped) Pickle(rest, is_allowed).root();
  const Pickle state(rest, is_allowed);
  const Pickle keys(rest, is_allowed);

  std::map<std::string_view, size_t> element_bytes;
  for (const Value& value : state.all_values()) {
    if (value.kind != Kind::reference) continue;
    const Storage storage(value);
    element_bytes[storage.key] = storage.type->element_bytes;
  }
  Blocks storages;
  for (const Value* key : keys.root().as(Kind::sequence).items) {
    const size_t width = element_bytes[name_in(*key)];
    require(width > 0, "its pickle is damaged");
    uint64_t count = 0;
    require(rest.size() >= sizeof count, "the file is cut short");
    std::memcpy(&count, rest.data(), sizeof count);
    require(count <= (rest.size() - sizeof count) / width, "the file is cut short");
    storages[std::string(key->text)] = rest.subspan(sizeof count, count * width);
    rest = rest.subspan(sizeof count + count * width);
  }
  return StateReader(file, storages).read(state.root());
}

}  // namespace

TensorFile parse_pytorch_file(const FileBytes& file) {
  try {
    return text_of(file.bytes).starts_with("PK") ? parse_zip(file) : parse_legacy(file);
  } catch (const Error& failure) {
    throw Error("{}: {}", file.name, failure.what());
  }
}

}  // namespace kronika
