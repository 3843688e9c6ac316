#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#define THREADS_MAX 8

void parallel_run(size_t most, void *(*work)(void *context), void *context)
{
    pthread_t threads[THREADS_MAX];
    cpu_set_t cpus;
    size_t wanted = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    size_t started = 0;
    wanted = LESSER(LESSER(wanted, THREADS_MAX), most);
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, context) == 0)
        started++;
    work(context);
    while (started)
        pthread_join(threads[--started], NULL);
}
