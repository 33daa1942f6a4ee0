/* Does one job with a model's header, on any board. `driver.py` writes the job and reads the reply.
 *
 *   job:    kind (1 byte), rows (4 bytes), the state (not for START), then each row
 *   row:    whether to reset first (1 byte), then one sample
 *   reply:  a record for each row, the bytes of stack used (4 bytes), the state
 *
 * The state holds no pointers, so it can be carried from job to job, and data of any length fits.
 */
#include <stdint.h>

#include "api.h"
#include BOARD

enum { START, COUNT, SELF_TEST, CHECK, LISTEN };

#define RECEIVE(object) receive(&(object), sizeof(object))
#define SEND(object) send(&(object), sizeof(object))
#define COUNTED(call)            \
    do {                         \
        start_count();           \
        call;                    \
        send_word(stop_count()); \
    } while (0)

/* Static, so that the stack holds only what the model puts there. */
static API(state_t) state;
static API(input_t) input[API_CONSTANT(INPUTS)];
static API(output_t) output[API_CONSTANT(OUTPUTS)];

INLINE void send_word(uint32_t value)
{
    static uint32_t word;
    word = value;
    SEND(word);
}

#ifdef WHOLE_API
static void check_sample(void)
{
    float sample[API_CONSTANT(INPUTS)], values[API_CONSTANT(OUTPUTS)];
    RECEIVE(sample);
    API(encode)(sample, input);
    API(step)(&state, input);
    API(read)(&state, output);
    API(decode)(output, values);
    SEND(input);
    send(state.units, API_CONSTANT(UNITS) * sizeof state.units[0]);
    SEND(output);
    SEND(values);
#ifdef CLASSIFIER
    send_word((uint32_t)API(classify)(&state));
#endif
}
#endif

#ifdef LISTENER
/* Numbered as in edgeres.core.events, whatever values the header gave its two constants. */
static void listen_to_sample(void)
{
    int event;
    RECEIVE(input);
    event = API(listen)(&state, input);
    if (event == API_CONSTANT(UNKNOWN)) event = -1;
    else if (event == API_CONSTANT(NO_EVENT)) event = -2;
    send_word((uint32_t)event);
}
#endif

int main(void)
{
    static uint8_t kind, fresh;
    static uint32_t rows;
    open_board();
    RECEIVE(kind);
    RECEIVE(rows);
    if (kind == START) {
        /* `init` must not rely on zeroed memory. */
        volatile uint8_t *byte = (volatile uint8_t *)&state;
        while (byte < (volatile uint8_t *)(&state + 1)) *byte++ = 0xA5;
    } else {
        RECEIVE(state);
    }
    for (; rows > 0; rows--) {
        RECEIVE(fresh);
        if (fresh) API(reset)(&state);
        if (kind == START) COUNTED(API(init)(&state));
        if (kind == COUNT) {
            RECEIVE(input);
            COUNTED(API(step)(&state, input));
            COUNTED(API(read)(&state, output));
            SEND(output);
        }
#ifdef WHOLE_API
        if (kind == SELF_TEST) send_word((uint32_t)API(self_test)(&state));
        if (kind == CHECK) check_sample();
#endif
#ifdef LISTENER
        if (kind == LISTEN) listen_to_sample();
#endif
    }
    send_word(stack_used());
    SEND(state);
    close_board();
    return 0;
}
