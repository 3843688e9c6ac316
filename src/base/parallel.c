#include "base/parallel.h"

#include <pthread.h>
#include <sched.h>

#define THREADS_MAX 8

size_t parallel_width(size_t most)
{
    cpu_set_t cpus;
    size_t count = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? (size_t)CPU_COUNT(&cpus) : 1;
    return GREATER(LESSER(LESSER(count, THREADS_MAX), most), 1);
}

void parallel_run(size_t most, void *(*work)(void *context), void *context)
{
    pthread_t threads[THREADS_MAX];
    size_t wanted = parallel_width(most);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, context) == 0)
        started++;
    work(context);
    while (started)
        pthread_join(threads[--started], NULL);
}
