#include "tensor/pickle.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.h"

namespace kronika {
namespace {

using Kind = Pickle::Kind;
using Value = Pickle::Value;

/// A tensor takes about 35 of them.
constexpr int kMaxOperations = 500'000;
constexpr size_t kMaxGlobalBytes = 200;

/// With the names of Python's pickletools.
enum class Code : uint8_t {
  mark = '(',
  empty_tuple = ')',
  stop = '.',
  binfloat = 'G',
  binint = 'J',
  binint1 = 'K',
  binint2 = 'M',
  none = 'N',
  binpersid = 'Q',
  reduce = 'R',
  binstring = 'T',
  short_binstring = 'U',
  binunicode = 'X',
  empty_list = ']',
  append = 'a',
  build = 'b',
  global = 'c',
  appends = 'e',
  binget = 'h',
  long_binget = 'j',
  binput = 'q',
  long_binput = 'r',
  setitem = 's',
  tuple = 't',
  setitems = 'u',
  empty_dict = '}',
  proto = 0x80,
  tuple1 = 0x85,
  tuple2 = 0x86,
  tuple3 = 0x87,
  newtrue = 0x88,
  newfalse = 0x89,
  long1 = 0x8a,
  short_binunicode = 0x8c,
  stack_global = 0x93,
  memoize = 0x94,
  frame = 0x95,
};

class Machine {
 public:
  Machine(std::span<const std::byte>& bytes, const Pickle::Allowed& allowed, std::deque<Value>& values)
      : bytes_(bytes), allowed_(allowed), values_(values) {}

  const Value* run() {
    for (int done = 0; done < kMaxOperations; ++done) {
      const auto code = take<Code>();
      if (code == Code::stop) return &top();
      perform(code);
    }
    throw Error("its pickle is too long for a model's weights");
  }

 private:
  std::string_view take_text(size_t size) {
    require(size <= bytes_.size(), "the file is cut short");
    const std::string_view text(reinterpret_cast<const char*>(bytes_.data()), size);
    bytes_ = bytes_.subspan(size);
    return text;
  }

  template <class Number>
  Number take() {
    Number number{};
    std::memcpy(&number, take_text(sizeof number).data(), sizeof number);
    return number;
  }

  std::string_view take_line() {
    const std::string_view line = take_text(std::ranges::find(bytes_, std::byte{'\n'}) - bytes_.begin() + 1);
    return line.substr(0, line.size() - 1);
  }

  void push(Value value) { stack_.push_back(&values_.emplace_back(std::move(value))); }
  void push_integer(int64_t integer) { push({.kind = Kind::integer, .integer = integer}); }
  void push_text(std::string_view text) { push({.kind = Kind::text, .text = text}); }
  void push_group(Kind kind, size_t count) { push({.kind = kind, .items = pop(count)}); }

  void push_long(std::string_view digits) {
    if (digits.size() > sizeof(int64_t)) return push({});
    int64_t integer = !digits.empty() && static_cast<int8_t>(digits.back()) < 0 ? -1 : 0;
    std::ranges::copy(digits, reinterpret_cast<char*>(&integer));
    push_integer(integer);
  }

  void push_global() {
    push_group(Kind::global, 2);
    const std::string name = top().qualified_name();
    require(allowed_(name), "its pickle names {:?}, and only a plain dictionary of tensors is read", name);
  }

  Value& top() {
    require(!stack_.empty(), "its pickle is damaged");
    return *stack_.back();
  }

  std::vector<const Value*> pop(size_t count) {
    require(count <= stack_.size(), "its pickle is damaged");
    std::vector<const Value*> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  size_t count_to_mark() {
    require(!marks_.empty() && marks_.back() <= stack_.size(), "its pickle is damaged");
    const size_t count = stack_.size() - marks_.back();
    marks_.pop_back();
    return count;
  }

  /// Moves the top `count` values into the container below them.
  void fill(Kind kind, size_t count) {
    const auto items = pop(count);
    const bool pairs = kind == Kind::dictionary;
    require((top().kind == kind || (pairs && top().kind == Kind::call)) && (!pairs || count % 2 == 0),
            "its pickle is damaged");
    top().items.insert(top().items.end(), items.begin(), items.end());
  }

  void remember(size_t key) { memo_[key] = &top(); }

  void recall(size_t key) {
    const auto found = memo_.find(key);
    require(found != memo_.end(), "its pickle is damaged");
    stack_.push_back(found->second);
  }

  void perform(Code code) {
    switch (code) {
        // clang-format off
      case Code::proto: take<uint8_t>(); return;
      case Code::frame: take<uint64_t>(); return;
      case Code::mark: return marks_.push_back(stack_.size());
      case Code::none: return push({});
      case Code::binfloat: take<double>(); return push({});
      case Code::newtrue: return push_integer(1);
      case Code::newfalse: return push_integer(0);
      case Code::binint: return push_integer(take<int32_t>());
      case Code::binint1: return push_integer(take<uint8_t>());
      case Code::binint2: return push_integer(take<uint16_t>());
      case Code::long1: return push_long(take_text(take<uint8_t>()));
      case Code::binstring:
      case Code::binunicode: return push_text(take_text(take<uint32_t>()));
      case Code::short_binstring:
      case Code::short_binunicode: return push_text(take_text(take<uint8_t>()));
      case Code::empty_list:
      case Code::empty_tuple: return push_group(Kind::sequence, 0);
      case Code::tuple1: return push_group(Kind::sequence, 1);
      case Code::tuple2: return push_group(Kind::sequence, 2);
      case Code::tuple3: return push_group(Kind::sequence, 3);
      case Code::tuple: return push_group(Kind::sequence, count_to_mark());
      case Code::empty_dict: return push_group(Kind::dictionary, 0);
      case Code::append: return fill(Kind::sequence, 1);
      case Code::appends: return fill(Kind::sequence, count_to_mark());
      case Code::setitem: return fill(Kind::dictionary, 2);
      case Code::setitems: return fill(Kind::dictionary, count_to_mark());
      case Code::global: push_text(take_line()); push_text(take_line()); return push_global();
      case Code::stack_global: return push_global();
      case Code::reduce: return push_group(Kind::call, 2);
      case Code::binpersid: return push_group(Kind::reference, 1);
      case Code::build: pop(1); return;  // an object's attributes
      case Code::binput: return remember(take<uint8_t>());
      case Code::long_binput: return remember(take<uint32_t>());
      case Code::memoize: return remember(memo_.size());
      case Code::binget: return recall(take<uint8_t>());
      case Code::long_binget: return recall(take<uint32_t>());
      // clang-format on
      default:
        throw Error("its pickle has the operation {:#04x}, and only a plain dictionary of tensors is read",
                    static_cast<int>(code));
    }
  }

  std::span<const std::byte>& bytes_;
  const Pickle::Allowed& allowed_;
  std::deque<Value>& values_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::map<size_t, Value*> memo_;
};

}  // namespace

const Value& Value::as(Kind expected) const {
  require(kind == expected, "its pickle is not a plain dictionary of tensors");
  return *this;
}

const Value& Value::at(size_t index) const {
  require(index < items.size(), "its pickle is not a plain dictionary of tensors");
  return *items[index];
}

std::string Value::qualified_name() const {
  const auto part = [this](size_t index) {
    return std::string(as(Kind::global).at(index).as(Kind::text).text.substr(0, kMaxGlobalBytes));
  };
  return part(0) + '.' + part(1);
}

Pickle::Pickle(std::span<const std::byte>& bytes, const Allowed& allowed)
    : root_(Machine(bytes, allowed, values_).run()) {}

}  // namespace kronika
