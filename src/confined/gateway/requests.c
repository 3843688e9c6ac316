#include "confined/gateway/requests.h"

#define CANCELLED_MAX 64

struct request *requests_add(struct requests *open, const struct request_id *id)
{
    struct arena arena = { 0 };
    struct request *request = ARENA_NEW(&arena, struct request);
    request->id = request_id_copy(&arena, id);
    request->arena = arena;
    struct request **link = &open->first;
    while (*link)
        link = &(*link)->next;
    *link = request;
    open->count++;
    return request;
}

struct request *requests_find(const struct requests *open, const struct request_id *id)
{
    struct request *request = open->first;
    while (request && !str_equal(request->id.key, id->key))
        request = request->next;
    return request;
}

struct request *requests_answered(const struct requests *open, const struct request_id *id)
{
    struct request *request = requests_find(open, id);
    struct request *number =
        requests_find(open, &(struct request_id){ .key = request_id_as_number(id) });
    bool only_number_was_sent =
        number && !request_is_held(number) && request && request_is_held(request);
    return !request || only_number_was_sent ? number : request;
}

struct request *requests_twin(const struct requests *open, const struct request_id *id)
{
    EACH_REQUEST(other, *open)
        if (!str_equal(other->id.key, id->key) &&
            str_equal(request_id_as_number(&other->id), request_id_as_number(id)))
            return other;
    return NULL;
}

struct request *requests_named(const struct requests *open, const struct json *value)
{
    AUTO_ARENA struct arena scratch = { 0 };
    struct request_id id;
    return request_id_of(&scratch, value, &id) ? requests_find(open, &id) : NULL;
}

void requests_remove(struct requests *open, struct request *request)
{
    struct request **link = &open->first;
    while (*link != request)
        link = &(*link)->next;
    *link = request->next;
    open->count -= request->state != REQUEST_CANCELLED;
    struct arena arena = request->arena;
    arena_free(&request->held);
    arena_free(&arena);
}

void requests_cancel(struct requests *open, struct request *request)
{
    struct request *oldest = NULL;
    size_t cancelled = 0;
    request->state = REQUEST_CANCELLED;
    open->count--;
    EACH_REQUEST(other, *open)
        if (other->state == REQUEST_CANCELLED && !cancelled++)
            oldest = other;
    if (oldest && cancelled > CANCELLED_MAX)
        requests_remove(open, oldest);
}
