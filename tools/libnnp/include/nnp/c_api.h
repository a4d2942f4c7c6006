/* All that libnnp exports. It is plain C, so the library does not depend on your compiler or its C++ library.
 * nnp.h wraps it for C++.
 *
 * A function that gives a pointer gives NULL on failure, and then nnp_last_error tells why. Each nnp_value that you
 * are given is yours to free. A session and its values are for one thread at a time. Text is UTF-8.
 */
#ifndef NNP_C_API_H
#define NNP_C_API_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

struct nnp_session;
struct nnp_value;

enum nnp_backend { NNP_AUTO, NNP_INTERPRETER, NNP_JIT };
enum nnp_device { NNP_CPU, NNP_GPU, NNP_CUDA, NNP_OPENCL };
enum nnp_element { NNP_DOUBLE, NNP_INT8, NNP_UINT8, NNP_BOOL, NNP_FLOAT, NNP_INT32, NNP_INT64 };
enum nnp_kind {
  NNP_NOTHING,
  NNP_NUMBER,
  NNP_BOOLEAN,
  NNP_STRING,
  NNP_ARRAY, /* of numbers or booleans */
  NNP_LIST,  /* an array of anything else */
  NNP_RECORD,
  NNP_FUNCTION,
  NNP_GRAPH,
  NNP_NETWORK,
  NNP_SCHEDULE,
  NNP_OBJECT /* a result, a learning rule, ratings */
};

struct nnp_error {
  const char* message;
  const char* diagnostic; /* as the command prints it, with the line of the script and any notes */
  const char* file;       /* empty where the place is not known; line and column are then 0 */
  size_t line;
  size_t column;
  int was_stopped; /* by a hook */
};

/* Zero is the default of each member. */
struct nnp_options {
  const uint64_t* seed; /* wins over seed(n) in a script */
  int threads;          /* 0 for one on each core */
  enum nnp_backend backend;
  size_t param_count; /* the params of nnp_run_file, as the command's --set gives them */
  const char* const* param_names;
  const char* const* param_texts;

  /* Hooks are called on the thread that called into the session. One that returns non-zero stops the work. */
  void* user;
  int (*write)(void* user, const char* text, size_t size); /* else standard output */
  int (*warn)(void* user, const char* text, size_t size);  /* else standard error */
  int (*poll)(void* user);                                 /* 20 times a second */

  enum nnp_device device;

  /* Hooks for a notebook. `show` takes each picture and each value that is shown, in the form that nnp_view gives,
   * and frees it; else they are written. `progress` hears of long work, and gets empty words when that ends. */
  int (*show)(void* user, struct nnp_value* view);
  int (*progress)(void* user, const char* words, double share);
};

/* A layer of binary units and rows of its inputs, all in your own memory. Nothing is kept or built, so this suits
 * weights that change between calls. The numbers are all of `type`, which is NNP_FLOAT or NNP_DOUBLE. */
struct nnp_layer {
  enum nnp_element type;
  size_t rows;
  size_t inputs;
  size_t units;
  const void* data; /* [rows, inputs], or the stored numbers of sparse rows */
  int data_are_booleans;
  const int64_t* row_starts; /* these two for sparse rows, as in CSR; else NULL */
  const int32_t* columns;
  const void* weights; /* [inputs, units], or if transposed [units, inputs] */
  int is_transposed;
  const void* biases;       /* with NULL, the fields are added to what `out` holds */
  const void* input_biases; /* for NNP_SCORES */
  uint64_t seed;            /* for NNP_DRAWS */
  int threads;
};

/* Each is [rows, units], but a score is one number for a row: its log pseudo-likelihood, estimated from 16 inputs. */
enum nnp_layer_answer { NNP_FIELDS, NNP_MEANS, NNP_DRAWS, NNP_SCORES };

/* Gives 0, or -1 on failure. */
int nnp_answer_layer(const struct nnp_layer* layer, enum nnp_layer_answer answer, void* out);

const char* nnp_version(void);
/* Of this thread. It lasts until the thread's next failure. */
const struct nnp_error* nnp_last_error(void);
/* The nnp command. It takes over SIGINT. */
int nnp_main(int count, char** words);

struct nnp_session* nnp_session_new(const struct nnp_options* options);
void nnp_session_free(struct nnp_session* session);
/* These two give NNP_NOTHING. */
struct nnp_value* nnp_run_file(struct nnp_session* session, const char* path);
struct nnp_value* nnp_bind(struct nnp_session* session, const char* name, const struct nnp_value* value);
/* As at the prompt: gives the value of the last statement, or NNP_NOTHING. */
struct nnp_value* nnp_evaluate(struct nnp_session* session, const char* text, size_t size);
/* A name of the script or the library. */
struct nnp_value* nnp_find(struct nnp_session* session, const char* name);
struct nnp_value* nnp_names(struct nnp_session* session);
/* An argument with an empty name goes by position. */
struct nnp_value* nnp_call(struct nnp_session* session, const struct nnp_value* function, size_t count,
                           const char* const* names, const struct nnp_value* const* arguments);

/* For a notebook. A cell is read as the prompt reads its lines, commands too. It gives the value of the last entry,
 * and shows those of the others, so it needs the hooks `write` and `show`. Messages call the cell by `name`. */
struct nnp_value* nnp_run_cell(struct nnp_session* session, const char* text, size_t size, const char* name);
/* A boolean: false if the cell's last statement wants more lines. */
struct nnp_value* nnp_is_whole(const char* text, size_t size);
/* A record of the `words` that would finish the text, and the end of it that is `typed` already. */
struct nnp_value* nnp_complete(struct nnp_session* session, const char* text, size_t size);
struct nnp_value* nnp_help(struct nnp_session* session, const char* name); /* a string, as `:help` writes it */
/* A record of strings that show the value, named by their media types: "text/plain", and perhaps "text/html". */
struct nnp_value* nnp_view(const struct nnp_value* value);
/* A record of a function's `name`, its `help`, and its `parameters` as strings: "x", "n = 8", "start = ...", "more...".
 */
struct nnp_value* nnp_signature(const struct nnp_value* function);

/* These copy what they are given. Elements are row-major, NaN is `?`, and a rank of 0 makes a scalar. */
struct nnp_value* nnp_make_array(size_t rank, const size_t* shape, enum nnp_element type, const void* elements);
struct nnp_value* nnp_make_string(const char* text, size_t size);
struct nnp_value* nnp_make_list(size_t count, const struct nnp_value* const* items); /* as [a, b, c] does */
struct nnp_value* nnp_make_record(size_t count, const char* const* names, const struct nnp_value* const* fields);
void nnp_value_free(struct nnp_value* value);

enum nnp_kind nnp_kind_of(const struct nnp_value* value);
int nnp_holds_booleans(const struct nnp_value* value);
size_t nnp_rank(const struct nnp_value* value);
const size_t* nnp_shape(const struct nnp_value* value); /* may be NULL for a rank of 0 */
/* Gives 0, or -1 on failure, which includes a value that has not `count` numbers. */
int nnp_copy_numbers(const struct nnp_value* value, size_t count, double* numbers);
/* It lasts as long as the value. */
const char* nnp_string(const struct nnp_value* value, size_t* size);
struct nnp_value* nnp_item(const struct nnp_value* value, size_t index); /* along the first axis */
struct nnp_value* nnp_field(const struct nnp_value* value, const char* name);
struct nnp_value* nnp_field_names(const struct nnp_value* value);
struct nnp_value* nnp_text(const struct nnp_value* value); /* a string of what `print` writes */

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
