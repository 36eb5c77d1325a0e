/* The C API functions on the hot path, as pointers that are filled once the library is loaded. */
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

typedef struct TF_Status TF_Status;
typedef struct TF_Tensor TF_Tensor;
typedef struct TFE_Context TFE_Context;
typedef struct TFE_Op TFE_Op;
typedef struct TFE_TensorHandle TFE_TensorHandle;
typedef struct { uint64_t opaque[3]; } TF_TString;
typedef void (*Deallocator)(void*, size_t, void*);

#define HOT_API(F) \
  F(TF_Status*, TF_NewStatus, (void)) \
  F(void, TF_DeleteStatus, (TF_Status*)) \
  F(void, TF_SetStatus, (TF_Status*, int, const char*)) \
  F(int, TF_GetCode, (TF_Status*)) \
  F(const char*, TF_Message, (TF_Status*)) \
  F(TF_Tensor*, TF_NewTensor, (int, const int64_t*, int, void*, size_t, Deallocator, void*)) \
  F(void, TF_DeleteTensor, (TF_Tensor*)) \
  F(int, TF_TensorType, (TF_Tensor*)) \
  F(int, TF_NumDims, (TF_Tensor*)) \
  F(int64_t, TF_Dim, (TF_Tensor*, int)) \
  F(void*, TF_TensorData, (TF_Tensor*)) \
  F(size_t, TF_TensorByteSize, (TF_Tensor*)) \
  F(void, TF_StringInit, (TF_TString*)) \
  F(void, TF_StringCopy, (TF_TString*, const char*, size_t)) \
  F(void, TF_StringDealloc, (TF_TString*)) \
  F(const char*, TF_StringGetDataPointer, (TF_TString*)) \
  F(size_t, TF_StringGetSize, (TF_TString*)) \
  F(TFE_TensorHandle*, TFE_NewTensorHandle, (TF_Tensor*, TF_Status*)) \
  F(void, TFE_DeleteTensorHandle, (TFE_TensorHandle*)) \
  F(int, TFE_TensorHandleDataType, (TFE_TensorHandle*)) \
  F(int, TFE_TensorHandleNumDims, (TFE_TensorHandle*, TF_Status*)) \
  F(int64_t, TFE_TensorHandleDim, (TFE_TensorHandle*, int, TF_Status*)) \
  F(TF_Tensor*, TFE_TensorHandleResolve, (TFE_TensorHandle*, TF_Status*)) \
  F(TFE_TensorHandle*, TFE_TensorHandleCopySharingTensor, (TFE_TensorHandle*, TF_Status*)) \
  F(TFE_Op*, TFE_NewOp, (TFE_Context*, const char*, TF_Status*)) \
  F(void, TFE_DeleteOp, (TFE_Op*)) \
  F(void, TFE_OpReset, (TFE_Op*, const char*, const char*, TF_Status*)) \
  F(void, TFE_OpAddInput, (TFE_Op*, TFE_TensorHandle*, TF_Status*)) \
  F(void, TFE_OpSetAttrString, (TFE_Op*, const char*, const void*, size_t)) \
  F(void, TFE_OpSetAttrInt, (TFE_Op*, const char*, int64_t)) \
  F(void, TFE_OpSetAttrFloat, (TFE_Op*, const char*, float)) \
  F(void, TFE_OpSetAttrBool, (TFE_Op*, const char*, unsigned char)) \
  F(void, TFE_OpSetAttrType, (TFE_Op*, const char*, int)) \
  F(void, TFE_OpSetAttrValueProto, (TFE_Op*, const char*, const void*, size_t, TF_Status*)) \
  F(void*, TFE_NewCancellationManager, (void)) \
  F(void, TFE_DeleteCancellationManager, (void*)) \
  F(void, TFE_CancellationManagerStartCancel, (void*)) \
  F(void, TFE_OpSetCancellationManager, (TFE_Op*, void*, TF_Status*)) \
  F(void, TFE_Execute, (TFE_Op*, TFE_TensorHandle**, int*, TF_Status*)) \
  F(void, TF_SessionRun, (void*, void*, void*, TF_Tensor**, int, void*, TF_Tensor**, int, void*, int, \
                          void*, TF_Status*))

#define DECLARE(result, name, arguments) static result (*name) arguments;
HOT_API(DECLARE)

typedef struct { const char* name; void** slot; } HotFunction;
#define ENTRY(result, name, arguments) {#name, (void**)&name},
static HotFunction hot_functions[] = {HOT_API(ENTRY){NULL, NULL}};

/* A borrowed pointer to this thread's ThreadState. */
static _Thread_local void* this_thread;

/* The runtime adopts a buffer only at this alignment; it would copy any other. */
static void* allocate_aligned(size_t size) {
  void* data;
  return posix_memalign(&data, 64, size ? size : 1) ? NULL : data;
}

/* Deallocators run on any thread, without the GIL, when the last sharer of a buffer goes. */
static void free_plain(void* data, size_t size, void* unused) { free(data); }

static void free_strings(void* data, size_t size, void* unused) {
  for (size_t i = 0; i < size / sizeof(TF_TString); i++) TF_StringDealloc((TF_TString*)data + i);
  free(data);
}
