#include "compiler/kernel/splice.h"

namespace nnp::kernel {
namespace {

Buffer copy_table(Builder& builder, const BufferInfo& table) {
  return with_type_of(table.element, [&]<typename T>(T) {
    const T* first = static_cast<const T*>(table.data.get());
    return builder.table(table.name, std::vector<T>(first, first + table.count));
  });
}

Buffer cleared_scratch(Builder& builder, const BufferInfo& wanted) {
  // An instance on a GPU starts with zeros, and makes this call only once.
  if (builder.is_for_gpu()) return builder.declare(wanted);
  const int lanes = static_cast<int>(32 / size_of(wanted.element));
  const std::size_t count = (wanted.count + lanes - 1) / lanes * lanes;
  const Buffer scratch = builder.scratch(wanted.name, wanted.element, count);
  builder.loop(builder.constant(Element::i64, 0), count, lanes,
               [&](Value index) { scratch.store(index, builder.constant(wanted.element, 0, lanes)); });
  return scratch;
}

Buffer stand_in(Builder& builder, const BufferInfo& buffer, const std::map<std::string, Buffer>& arguments) {
  if (buffer.storage == Storage::argument) return arguments.at(buffer.name);
  return buffer.storage == Storage::table ? copy_table(builder, buffer) : cleared_scratch(builder, buffer);
}

}  // namespace

void splice(Builder& builder, const Program& program, const std::map<std::string, Buffer>& arguments,
            const std::map<std::size_t, Buffer>& tables) {
  std::vector<Buffer> buffers;
  buffers.reserve(program.buffers.size());
  for (const BufferInfo& buffer : program.buffers) {
    const auto given = tables.find(buffers.size());
    buffers.push_back(given != tables.end() ? given->second : stand_in(builder, buffer, arguments));
  }

  std::vector<Value> values;
  values.reserve(program.instructions.size());
  for (const auto& [op, type, operands, immediate] : program.instructions) {
    const auto moved = [&](ValueId id) { return id == no_value ? Value{} : values[id]; };
    values.push_back(builder.emit(op, type, {moved(operands[0]), moved(operands[1]), moved(operands[2])},
                                  uses_buffer(op) ? buffers[immediate].id : immediate));
  }
}

}  // namespace nnp::kernel
