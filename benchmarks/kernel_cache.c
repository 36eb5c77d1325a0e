/* What the runtime keeps though every result is released, in plain C.  Usage: kernel_cache LIBRARY */
#include <malloc.h>

#include "plain_c.h"

enum { CALLS = 2000 };

static double growth_per_call(TFE_TensorHandle* x, float alpha_step) {
  double before = mallinfo2().uordblks;
  for (int call = 0; call < CALLS; call++) {
    TFE_OpReset(op, "LeakyRelu", "", status);
    TFE_OpSetAttrFloat(op, "alpha", call * alpha_step);
    TFE_OpAddInput(op, x, status);
    execute_and_release();
  }
  return (mallinfo2().uordblks - before) / CALLS;
}

int main(int argc, char** argv) {
  start(argc, argv);
  TFE_TensorHandle* x = make(FLOAT32, 0, NULL, NULL);
  growth_per_call(x, 0); /* A warm-up. */
  printf("the same attribute: %.0f bytes a call\n", growth_per_call(x, 0));
  printf("a new attribute: %.0f bytes a call\n", growth_per_call(x, 1e-4));
}
