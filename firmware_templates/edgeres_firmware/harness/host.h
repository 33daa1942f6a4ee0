/* The driver's board on the host: two files in the working folder. Nothing is counted. */
#include <stdio.h>
#include <stdlib.h>

#define INLINE static inline

static FILE *job, *reply;

INLINE void open_board(void)
{
    job = fopen("job", "rb");
    reply = fopen("reply", "wb");
    if (!job || !reply) abort();
}

INLINE void receive(void *object, size_t size)
{
    if (fread(object, size, 1, job) != 1) abort();
}

INLINE void send(const void *object, size_t size)
{
    if (fwrite(object, size, 1, reply) != 1) abort();
}

INLINE void start_count(void) {}
INLINE uint32_t stop_count(void) { return 0; }
INLINE uint32_t stack_used(void) { return 0; }

INLINE void close_board(void)
{
    if (fclose(job) || fclose(reply)) abort();
}
