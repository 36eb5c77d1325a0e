/* Python only notes a SIGINT, and acts on it when the main thread next runs bytecode. This handler sits in
   front of Python's and also wakes a thread, which can cancel the native call that the main thread is in. */
#include <errno.h>
#include <signal.h>
#include <unistd.h>

static int interrupt_descriptor = -1;
static void (*pythons_handler)(int);

static void on_interrupt(int number) {
  int saved = errno;
  pythons_handler(number);
  if (interrupt_descriptor >= 0 && write(interrupt_descriptor, "", 1) < 0) { /* A full pipe wakes it too. */ }
  errno = saved;
}

/* Called before each long call, since `signal.signal` removes our handler, as notebooks do for every cell. */
static void chain_interrupt_handler(void) {
  struct sigaction action;
  if (sigaction(SIGINT, NULL, &action) || action.sa_handler == on_interrupt) return;
  if (action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN || action.sa_flags & SA_SIGINFO) return;
  /* A different handler may be one that chains to ours; going in front of it would make a loop. */
  if (pythons_handler && action.sa_handler != pythons_handler) return;
  pythons_handler = action.sa_handler;
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, NULL);
}
