// Satisfies a library's need for another that is not installed.
#pragma once

#include <string>

namespace opgraft::check {

/// Loads a shared object that has this soname and nothing else. Calling a function of the real one ends the process
/// with the dynamic linker's "symbol lookup error".
void load_placeholder(const std::string& soname);

}  // namespace opgraft::check
