#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/function.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>
#include <nnp/nnp.h>

// nnp._core: the C++ interface as it is. The package around it turns values into Python's.
namespace {

namespace nb = nanobind;
using nnp::Session;
using nnp::Value;
using Pairs = std::vector<std::pair<std::string, Value>>;
using Writer = std::function<void(std::string_view)>;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

std::vector<nnp::Named> named(const Pairs& pairs) {
  std::vector<nnp::Named> list;
  list.reserve(pairs.size());
  for (const auto& [name, value] : pairs) list.emplace_back(name, value);
  return list;
}

// Throws what a signal's handler raises, as KeyboardInterrupt.
bool run_signal_handlers() {
  const nb::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  return false;
}

void raise_error(const std::exception_ptr& thrown, void*) {
  try {
    std::rethrow_exception(thrown);
  } catch (const nnp::Error& error) {
    // A file that a message quotes need not be UTF-8.
    const auto decoded = [](const std::string& text) {
      return nb::steal(PyUnicode_DecodeUTF8(text.data(), static_cast<Py_ssize_t>(text.size()), "replace"));
    };
    const nb::object type = nb::module_::import_("nnp._errors").attr("Error");
    const nb::object raised =
        type(decoded(error.what()), decoded(error.message), decoded(error.file), error.line, error.column);
    PyErr_SetObject(type.ptr(), raised.ptr());
  }
}

void bind_enums(nb::module_& module) {
  nb::enum_<nnp_backend>(module, "Backend")
      .value("auto", NNP_AUTO)
      .value("interp", NNP_INTERPRETER)
      .value("jit", NNP_JIT);
  nb::enum_<nnp_device>(module, "Device")
      .value("cpu", NNP_CPU)
      .value("gpu", NNP_GPU)
      .value("cuda", NNP_CUDA)
      .value("opencl", NNP_OPENCL);
  nb::enum_<nnp_kind> kind(module, "Kind");
  int number = 0;
  for (const char* name : {"nothing", "number", "boolean", "string", "array", "list", "record", "function", "graph",
                           "network", "schedule", "object"}) {
    kind.value(name, static_cast<nnp_kind>(number++));
  }
}

nnp_element element_of(nb::dlpack::dtype type) {
  if (type == nb::dtype<double>()) return NNP_DOUBLE;
  if (type == nb::dtype<float>()) return NNP_FLOAT;
  if (type == nb::dtype<std::int8_t>()) return NNP_INT8;
  if (type == nb::dtype<std::int32_t>()) return NNP_INT32;
  if (type == nb::dtype<std::int64_t>()) return NNP_INT64;
  if (type == nb::dtype<std::uint8_t>()) return NNP_UINT8;
  if (type == nb::dtype<bool>()) return NNP_BOOL;
  throw nb::type_error("the elements must be float64, float32, int64, int32, int8, uint8 or bool");
}

Value from_array(const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& array) {
  return {{array.shape_ptr(), array.shape_ptr() + array.ndim()}, element_of(array.dtype()), array.data()};
}

void bind_value(nb::module_& module) {
  using Numbers = nb::ndarray<double, nb::c_contig, nb::device::cpu>;
  nb::class_<Value>(module, "Value")
      .def_static("from_array", from_array)
      .def_static("from_boolean", [](bool truth) { return Value(truth); })
      .def_static("from_number", [](double number) { return Value(number); })
      .def_static("from_string", [](const std::string& text) { return Value(text); })
      .def_static("from_items", &Value::list)
      .def_static("from_fields", [](const Pairs& fields) { return Value::record(named(fields)); })
      .def("kind", &Value::kind)
      .def("shape", &Value::shape)
      .def("holds_booleans", [](const Value& value) { return nnp_holds_booleans(value.handle()) != 0; })
      .def("number", &Value::number)
      .def("copy_to", [](const Value& value, const Numbers& out) { value.copy_numbers(out.size(), out.data()); })
      .def("item", [](const Value& value, std::size_t index) { return value[index]; })
      .def(
          "field", [](const Value& value, const std::string& name) { return value[name]; }, WithoutGil())
      .def("field_names", &Value::field_names)
      .def("text", &Value::text, WithoutGil());
}

using Input = nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>;
template <typename T>
using Indices = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

// An array that is None has no data.
void answer_layer(nnp_layer_answer answer, const nb::ndarray<nb::c_contig, nb::device::cpu>& out, const Input& data,
                  const Indices<std::int64_t>& starts, const Indices<std::int32_t>& columns, const Input& weights,
                  bool is_transposed, const Input& biases, const Input& input_biases, std::uint64_t seed, int threads) {
  if (weights.ndim() != 2 || out.ndim() == 0) throw nb::value_error("the weights must be a matrix");
  const std::size_t rows = out.shape(0);
  const std::size_t inputs = weights.shape(is_transposed ? 1 : 0);
  const std::size_t units = weights.shape(is_transposed ? 0 : 1);
  const bool are_booleans = data.dtype() == nb::dtype<bool>();
  const auto fits = [&](const auto& array, std::size_t size) {
    return !array.is_valid() || (array.size() == size && array.dtype() == weights.dtype());
  };
  const bool covers_rows = starts.is_valid() ? starts.size() == rows + 1 && columns.size() == data.size() &&
                                                   std::cmp_less_equal(starts(rows), data.size())
                                             : data.size() == rows * inputs;
  if (!covers_rows || !(are_booleans || fits(data, data.size())) || !fits(biases, units) ||
      !fits(input_biases, inputs) || !fits(out, answer == NNP_SCORES ? rows : rows * units)) {
    throw nb::value_error("the data, the weights and the biases have shapes that do not fit");
  }
  const nnp_layer layer{element_of(weights.dtype()),
                        rows,
                        inputs,
                        units,
                        data.data(),
                        are_booleans,
                        starts.data(),
                        columns.data(),
                        weights.data(),
                        is_transposed,
                        biases.data(),
                        input_biases.data(),
                        seed,
                        threads};
  const nb::gil_scoped_release without_gil;
  if (nnp_answer_layer(&layer, answer, out.data()) != 0) throw nnp::Error(*nnp_last_error());
}

void bind_layer(nb::module_& module) {
  nb::enum_<nnp_layer_answer>(module, "Answer")
      .value("fields", NNP_FIELDS)
      .value("means", NNP_MEANS)
      .value("draws", NNP_DRAWS)
      .value("scores", NNP_SCORES);
  module.def("answer_layer", answer_layer, nb::arg(), nb::arg().noconvert(), nb::arg(), nb::arg().none(),
             nb::arg().none(), nb::arg(), nb::arg(), nb::arg().none(), nb::arg().none(), nb::arg(), nb::arg());
}

void make_session(Session* place, std::optional<std::uint64_t> seed, int threads, nnp_backend backend,
                  nnp_device device, std::map<std::string, std::string> params, Writer write, Writer warn,
                  decltype(nnp::Options::show) show, decltype(nnp::Options::progress) progress) {
  new (place) Session({seed, threads, backend, std::move(params), std::move(write), std::move(warn),
                       run_signal_handlers, device, std::move(show), std::move(progress)});
}

void bind_session(nb::module_& module) {
  const auto run_file = [](Session& session, const std::filesystem::path& path) { session.run_file(path); };
  const auto call = [](Session& session, const Value& function, const Pairs& arguments) {
    return session.call(function, named(arguments));
  };
  nb::class_<Session>(module, "Session")
      .def("__init__", make_session, nb::arg("seed").none(), nb::arg("threads"), nb::arg("backend"), nb::arg("device"),
           nb::arg("params"), nb::arg("write"), nb::arg("warn"), nb::arg("show").none(), nb::arg("progress").none())
      .def("run_cell", &Session::run_cell, WithoutGil())
      .def("complete", &Session::complete, WithoutGil())
      .def("help", &Session::help, WithoutGil())
      .def("run_file", run_file, WithoutGil())
      .def("evaluate", &Session::evaluate, WithoutGil())
      .def("find", &Session::operator[], WithoutGil())
      .def("bind", &Session::bind, WithoutGil())
      .def("names", &Session::names, WithoutGil())
      .def("call", call, WithoutGil());
}

}  // namespace

NB_MODULE(_core, module) {
  // A daemon thread may hold a session at exit, which is no leak.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(raise_error);
  module.attr("version") = nnp_version();
  bind_enums(module);
  bind_value(module);
  bind_layer(module);
  bind_session(module);
  module.def("is_whole",
             [](std::string_view text) { return Value(nnp_is_whole(text.data(), text.size())).number() != 0; });
  module.def("view", [](const Value& value) { return Value(nnp_view(value.handle())); }, WithoutGil());
  module.def("signature", [](const Value& function) { return Value(nnp_signature(function.handle())); });
}
