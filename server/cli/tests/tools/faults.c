/* Loaded into a member with LD_PRELOAD, to give it the faults that its environment names. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define ORIGINAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

int fdatasync(int file) {
  const char *flag = getenv("STALL_WHILE_EXISTS");
  while (flag && access(flag, F_OK) == 0) usleep(10000);
  return ORIGINAL(fdatasync)(file);
}

int clock_gettime(clockid_t clock, struct timespec *time) {
  static __typeof__(&clock_gettime) original;
  if (!original) original = ORIGINAL(clock_gettime);
  int result = original(clock, time);
  const char *seconds = clock == CLOCK_REALTIME ? getenv("CLOCK_AHEAD") : NULL;
  if (seconds) time->tv_sec += atoi(seconds);
  return result;
}

int connect(int socket, __CONST_SOCKADDR_ARG address, socklen_t length) {
  const char *port = getenv("BLOCKED_PORT");
  if (port && ntohs(address.__sockaddr_in__->sin_port) == atoi(port)) {
    errno = EHOSTUNREACH;
    return -1;
  }
  return ORIGINAL(connect)(socket, address, length);
}
