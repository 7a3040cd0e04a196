#include "tensor/safetensors.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/json.h"

namespace kronika {
namespace {

constexpr std::array<std::string_view, 6> kTypeNames{"F32", "BF16", "F16", "F64", "I32", "I64"};  // as DType
constexpr const char* kMetadataKey = "__metadata__";
constexpr uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

void add_entry(const std::string& name, const Json& entry, const FileBytes& file, std::span<const std::byte> data,
               TensorFile& content) {
  const auto type = entry.at("dtype").get<std::string>();
  const auto* known = std::ranges::find(kTypeNames, type);
  const auto sizes = entry.at("shape").get<std::vector<int64_t>>();
  const auto [begin, end] = entry.at("data_offsets").get<std::array<uint64_t, 2>>();
  require(begin <= end && end <= data.size(), "the file is cut short");
  if (known == kTypeNames.end() || sizes.size() > Shape::kMaxRank) {
    content.skipped[name] = type;
    return;
  }
  const auto dtype = static_cast<DType>(known - kTypeNames.begin());
  require(claimed_count(sizes) * static_cast<double>(size_of(dtype)) == static_cast<double>(end - begin),
          "its shape and its size disagree");
  content.tensors[name] = file.view(data.data() + begin, dtype, Shape(sizes));
}

}  // namespace

TensorFile parse_safetensors(const FileBytes& file) {
  const std::span<const std::byte> bytes = file.bytes;
  uint64_t header_bytes = 0;
  require(bytes.size() >= sizeof header_bytes, "{}: the file is cut short", file.name);
  std::memcpy(&header_bytes, bytes.data(), sizeof header_bytes);
  const auto rest = bytes.subspan(sizeof header_bytes);
  require(header_bytes <= std::min<uint64_t>(rest.size(), kMaxHeaderBytes),
          "{}: the file is cut short or is not in the safetensors format", file.name);
  const Json header = parse_json({reinterpret_cast<const char*>(rest.data()), header_bytes}, file.name);

  TensorFile content;
  for (const auto& [name, entry] : header.items()) {
    try {
      if (name == kMetadataKey) {
        entry.get_to(content.metadata);
      } else {
        add_entry(name, entry, file, rest.subspan(header_bytes), content);
      }
    } catch (const std::exception& failure) {
      throw Error("{}: {}: {}", file.name, name, failure.what());
    }
  }
  return content;
}

void write_safetensors(const TensorFile& content, File& file) {
  Json header{{kMetadataKey, content.metadata}};
  int64_t offset = 0;
  for (const auto& [name, tensor] : content.tensors) {
    const auto sizes = tensor.shape().sizes();
    header[name] = {{"dtype", kTypeNames[static_cast<size_t>(tensor.dtype())]},
                    {"shape", std::vector(sizes.begin(), sizes.end())},
                    {"data_offsets", {offset, offset + tensor.size_bytes()}}};
    offset += tensor.size_bytes();
  }
  std::string text = header.dump();
  text.resize(round_up(std::ssize(text), 8), ' ');
  const uint64_t header_bytes = text.size();
  file.write(std::as_bytes(std::span(&header_bytes, 1)));
  file.write(text);
  for (const auto& [name, tensor] : content.tensors) file.write(tensor.bytes());
}

}  // namespace kronika
