#include "tools/nnp/launch/launch.h"

namespace nnp::tool {

int launch(const std::function<int()>& command) { return command(); }

}  // namespace nnp::tool
