/* The floor: eager ops in plain C against the same library.  Usage: floor LIBRARY
   Prints, for each workload, its name and the best time of one call in seconds. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

#include "../src/tightflow/_src/native/hot_api.h"

enum { FLOAT32 = 1, INT32 = 3, CALLS = 2000, BATCHES = 60 };

static TF_Status* status;
static TFE_Op* op;

static void check(void) {
  if (TF_GetCode(status)) fprintf(stderr, "%s\n", TF_Message(status)), exit(1);
}

static TFE_TensorHandle* make(int dtype, int rank, const int64_t* dims, const int32_t* integers) {
  size_t size = 4;
  for (int axis = 0; axis < rank; axis++) size *= dims[axis];
  void* data = allocate_aligned(size);
  integers ? memcpy(data, integers, size) : memset(data, 0, size);
  TF_Tensor* tensor = TF_NewTensor(dtype, dims, rank, data, size, free_plain, NULL);
  TFE_TensorHandle* handle = TFE_NewTensorHandle(tensor, status);
  TF_DeleteTensor(tensor);
  return handle;
}

static void measure(const char* workload, const char* op_type, TFE_TensorHandle** inputs, int is_slice) {
  double best = 1e9;
  for (int batch = 0; batch < BATCHES; batch++) {
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (int call = 0; call < CALLS; call++) {
      TFE_TensorHandle* result;
      int count = 1;
      TFE_OpReset(op, op_type, "", status);
      if (is_slice) TFE_OpSetAttrInt(op, "shrink_axis_mask", 1), TFE_OpSetAttrInt(op, "end_mask", 2);
      for (int i = 0; inputs[i]; i++) TFE_OpAddInput(op, inputs[i], status);
      TFE_Execute(op, &result, &count, status);
      check();
      TFE_DeleteTensorHandle(result);
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    double seconds = (end.tv_sec - start.tv_sec + (end.tv_nsec - start.tv_nsec) * 1e-9) / CALLS;
    if (seconds < best) best = seconds;
  }
  printf("%s %g\n", workload, best);
}

int main(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
  if (!library) return fprintf(stderr, "usage: floor LIBRARY\n"), 2;
  for (HotFunction* function = hot_functions; function->name; function++) *function->slot = dlsym(library, function->name);
  void* (*new_options)(void) = dlsym(library, "TFE_NewContextOptions");
  TFE_Context* (*new_context)(void*, TF_Status*) = dlsym(library, "TFE_NewContext");
  void (*run_as_function)(TFE_Context*, unsigned char, TF_Status*) = dlsym(library, "TFE_ContextSetRunEagerOpAsFunction");

  status = TF_NewStatus();
  TFE_Context* context = new_context(new_options(), status);
  check();
  run_as_function(context, 0, status);
  op = TFE_NewOp(context, "NoOp", status);

  const int64_t square[] = {8, 8}, pair[] = {2};
  TFE_TensorHandle* x = make(FLOAT32, 2, square, NULL);
  TFE_TensorHandle* bounds[3];
  for (int i = 0; i < 3; i++) bounds[i] = make(INT32, 1, pair, (int32_t[][2]){{0, 1}, {1, 0}, {1, 1}}[i]);
  measure("add", "AddV2", (TFE_TensorHandle*[]){x, x, NULL}, 0);
  measure("times_scalar", "Mul", (TFE_TensorHandle*[]){x, make(FLOAT32, 0, NULL, NULL), NULL}, 0);
  measure("reduce_sum", "Sum", (TFE_TensorHandle*[]){x, make(INT32, 0, NULL, (int32_t[]){1}), NULL}, 0);
  measure("index", "StridedSlice", (TFE_TensorHandle*[]){x, bounds[0], bounds[1], bounds[2], NULL}, 1);
}
