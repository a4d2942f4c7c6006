#pragma once

#include <string>

#include "compiler/model/schedule.h"

// The model IR much as a script would state it, with long lists cut short.
namespace nnp::model {

std::string print(const Network& network);
std::string print(const Schedule& schedule);

}  // namespace nnp::model
