#include <iostream>

#include "runtime/device/device.h"
#include "tools/nnp/command.h"

namespace nnp::tool {

Command devices_command() {
  return {"devices", "List what --device can use", {}, [] {
            std::cout << device::describe_devices();
            return 0;
          }};
}

}  // namespace nnp::tool
