#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kronika {

/// A Python pickle as an inert graph: a call is recorded and never made. Its texts view the input.
class Pickle {
 public:
  enum class Kind {
    other,       // None, a float or a huge integer
    integer,     // or a boolean
    text,        // in `text`
    sequence,    // a tuple or a list, in `items`
    dictionary,  // `items` are keys and values by turns
    global,      // `items` are its module and its name
    call,        // `items` are a global and its arguments, and then the keys and values that were set on the result
    reference,   // `items` holds its persistent id
  };
  struct Value {
    Kind kind = Kind::other;
    int64_t integer = 0;
    std::string_view text;
    std::vector<const Value*> items;

    /// Each throws an Error for a value of another kind.
    const Value& as(Kind expected) const;
    const Value& at(size_t index) const;
    /// "module.name" of a global.
    std::string qualified_name() const;
  };
  /// Says whether a "module.name" may occur.
  using Allowed = std::function<bool(const std::string&)>;

  /// Takes one pickle of protocol 2 to 5 off the front of `bytes`.
  Pickle(std::span<const std::byte>& bytes, const Allowed& allowed);
  Pickle(const Pickle&) = delete;
  Pickle& operator=(const Pickle&) = delete;

  const Value& root() const { return *root_; }
  const std::deque<Value>& all_values() const { return values_; }

 private:
  std::deque<Value> values_;
  const Value* root_;
};

}  // namespace kronika
