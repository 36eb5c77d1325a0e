/* The floor: eager ops in plain C against the same library.  Usage: floor LIBRARY
   Prints, for each workload, its name and the best time of one call in seconds. */
#include <time.h>

#include "plain_c.h"

enum { CALLS = 2000, BATCHES = 60 };

static void measure(const char* workload, const char* op_type, TFE_TensorHandle** inputs, int is_slice) {
  double best = 1e9;
  for (int batch = 0; batch < BATCHES; batch++) {
    struct timespec began, end;
    clock_gettime(CLOCK_MONOTONIC, &began);
    for (int call = 0; call < CALLS; call++) {
      TFE_OpReset(op, op_type, "", status);
      if (is_slice) TFE_OpSetAttrInt(op, "shrink_axis_mask", 1), TFE_OpSetAttrInt(op, "end_mask", 2);
      for (int i = 0; inputs[i]; i++) TFE_OpAddInput(op, inputs[i], status);
      execute_and_release();
    }
    clock_gettime(CLOCK_MONOTONIC, &end);
    double seconds = (end.tv_sec - began.tv_sec + (end.tv_nsec - began.tv_nsec) * 1e-9) / CALLS;
    if (seconds < best) best = seconds;
  }
  printf("%s %g\n", workload, best);
}

int main(int argc, char** argv) {
  start(argc, argv);
  const int64_t square[] = {8, 8}, pair[] = {2};
  TFE_TensorHandle* x = make(FLOAT32, 2, square, NULL);
  TFE_TensorHandle* bounds[3];
  for (int i = 0; i < 3; i++) bounds[i] = make(INT32, 1, pair, (int32_t[][2]){{0, 1}, {1, 0}, {1, 1}}[i]);
  measure("add", "AddV2", (TFE_TensorHandle*[]){x, x, NULL}, 0);
  measure("times_scalar", "Mul", (TFE_TensorHandle*[]){x, make(FLOAT32, 0, NULL, NULL), NULL}, 0);
  measure("reduce_sum", "Sum", (TFE_TensorHandle*[]){x, make(INT32, 0, NULL, (int32_t[]){1}), NULL}, 0);
  measure("index", "StridedSlice", (TFE_TensorHandle*[]){x, bounds[0], bounds[1], bounds[2], NULL}, 1);
}
