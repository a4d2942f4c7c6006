#include "runtime/language/builtins/builtin.h"

namespace nnp::language {

#define NNP_TOPIC(name) extern const Topic name##_topic;
#include "runtime/language/builtins/topics.inc"
#undef NNP_TOPIC

std::vector<const Topic*> builtin_topics() {
  return {
#define NNP_TOPIC(name) &name##_topic,
#include "runtime/language/builtins/topics.inc"  // NOLINT(readability-duplicate-include)
#undef NNP_TOPIC
  };
}

}  // namespace nnp::language
