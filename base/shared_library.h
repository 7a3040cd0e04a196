#pragma once

#include <string>

namespace kronika {

/// A library that is loaded when first needed, so that the program starts quickly and without it. It stays loaded.
class SharedLibrary {
 public:
  /// `remedy` ends the error if the library is not found.
  SharedLibrary(std::string name, const std::string& remedy);

  template <class Function>
  Function* find(const char* symbol) const {
    return reinterpret_cast<Function*>(address(symbol));
  }

 private:
  void* address(const char* symbol) const;

  std::string name_;
  void* handle_;
};

/// The function of that name in `library`, with the type that its header declares.
#define KRONIKA_SYMBOL(library, function) (library).find<decltype(::function)>(#function)

}  // namespace kronika
