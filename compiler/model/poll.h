#pragma once

namespace nnp::model {

// Long work calls this often, and stops if it throws. It is how Ctrl-C reaches the compiler.
using Poll = void (*)();

inline void never_stop() {}

}  // namespace nnp::model
