/* What the C programs here share: the runtime, set up as tightflow sets it up. */
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>

#include "../src/tightflow/_src/native/hot_api.h"

enum { FLOAT32 = 1, INT32 = 3 };

static TF_Status* status;
static TFE_Op* op;

static void check(void) {
  if (TF_GetCode(status)) fprintf(stderr, "%s\n", TF_Message(status)), exit(1);
}

static void start(int argc, char** argv) {
  void* library = argc == 2 ? dlopen(argv[1], RTLD_LAZY) : NULL;
  if (!library) fprintf(stderr, "usage: %s LIBRARY\n", argv[0]), exit(2);
  for (HotFunction* function = hot_functions; function->name; function++) *function->slot = dlsym(library, function->name);
  void* (*new_options)(void) = dlsym(library, "TFE_NewContextOptions");
  TFE_Context* (*new_context)(void*, TF_Status*) = dlsym(library, "TFE_NewContext");
  void (*run_as_function)(TFE_Context*, unsigned char, TF_Status*) = dlsym(library, "TFE_ContextSetRunEagerOpAsFunction");

  status = TF_NewStatus();
  TFE_Context* context = new_context(new_options(), status);
  check();
  run_as_function(context, 0, status);
  op = TFE_NewOp(context, "NoOp", status);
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

static void execute_and_release(void) {
  TFE_TensorHandle* result;
  int count = 1;
  TFE_Execute(op, &result, &count, status);
  check();
  TFE_DeleteTensorHandle(result);
}
