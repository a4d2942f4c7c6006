#include "tools/nnp/launch/launch.h"

int main(int count, char** words) { return nnp::tool::run_command_line(count, words); }
