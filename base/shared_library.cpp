#include "base/shared_library.h"

#include <dlfcn.h>

#include "base/error.h"

namespace kronika {

SharedLibrary::SharedLibrary(std::string name, const std::string& remedy)
    : name_(std::move(name)), handle_(dlopen(name_.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (handle_ == nullptr) throw Error("{}; {}", dlerror(), remedy);
}

void* SharedLibrary::address(const char* symbol) const {
  void* found = dlsym(handle_, symbol);
  require(found != nullptr, "{} is too old: it lacks {}", name_, symbol);
  return found;
}

}  // namespace kronika
