#include "base/os/os.h"

#include <pthread.h>

#define THREADS_MAX 8

void parallel_run(size_t most, void *(*work)(void *context), void *context)
{
    pthread_t threads[THREADS_MAX];
    size_t wanted = LESSER(LESSER(os_processors(), THREADS_MAX), most);
    size_t started = 0;
    while (started + 1 < wanted && pthread_create(&threads[started], NULL, work, context) == 0)
        started++;
    work(context);
    while (started)
        pthread_join(threads[--started], NULL);
}
