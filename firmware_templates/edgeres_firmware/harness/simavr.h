/* The driver's board under simavr. The job lies in flash behind the program, the reply leaves
 * through the UART as letters, and Timer1 counts cycles. */
#include <avr/interrupt.h>
#include <avr/io.h>
#include <avr/pgmspace.h>
#include <avr/sleep.h>
#include <stddef.h>

#define INLINE static inline __attribute__((always_inline))
#define PAINT 0xC5
#define OVERFLOW_CYCLES 25 /* one pass through the interrupt below, as simavr times it */
#define COUNTING_CYCLES 2  /* from starting the timer to reading it */

extern const uint8_t __data_load_end[];
extern uint8_t __heap_start[];

static const uint8_t *job;
static uint8_t column;
static volatile uint16_t overflows;

/* Registers are saved in spare I/O registers, to keep them out of the measured stack. */
ISR(TIMER1_OVF_vect, ISR_NAKED)
{
    __asm__ volatile("out %[spare1], r24\n in r24, __SREG__\n out %[spare2], r24\n"
                     "lds r24, %[count]\n subi r24, 0xFF\n sts %[count], r24\n"
                     "lds r24, %[count]+1\n sbci r24, 0xFF\n sts %[count]+1, r24\n"
                     "brne 1f\n jmp give_up\n 1:\n"
                     "in r24, %[spare2]\n out __SREG__, r24\n in r24, %[spare1]\n reti\n"
                     :
                     : [spare1] "I"(_SFR_IO_ADDR(GPIOR1)), [spare2] "I"(_SFR_IO_ADDR(GPIOR2)),
                       [count] "i"(&overflows));
}

INLINE void open_board(void)
{
    volatile uint8_t *byte = __heap_start;
    while (byte <= (uint8_t *)SP) *byte++ = PAINT;
    job = __data_load_end;
    UCSR0B = _BV(TXEN0);
    TIMSK1 = _BV(TOIE1);
}

INLINE void receive(void *object, size_t size)
{
    uint8_t *byte = object;
    while (size--) *byte++ = pgm_read_byte(job++);
}

/* Two of the letters A to P a byte. simavr takes each at once, but prints only short lines. */
INLINE void send(const void *object, size_t size)
{
    const uint8_t *byte = object;
    for (; size > 0; size--, byte++) {
        UDR0 = 'A' + (*byte >> 4);
        UDR0 = 'A' + (*byte & 15);
        if (++column % 64 == 0) UDR0 = '\n';
    }
}

INLINE void start_count(void)
{
    overflows = 0;
    sei();
    TCCR1B = _BV(CS10);
}

INLINE uint32_t stop_count(void)
{
    uint16_t ticks;
    uint32_t served, unserved;
    cli();
    ticks = TCNT1;
    served = overflows;
    unserved = (TIFR1 & _BV(TOV1)) && ticks < 0x8000;
    sei(); /* serves an overflow that is due, before the next count starts */
    TCCR1B = 0;
    TCNT1 = 0;
    return (served << 16) + (unserved << 16) + ticks - served * OVERFLOW_CYCLES - COUNTING_CYCLES;
}

INLINE uint32_t stack_used(void)
{
    const uint8_t *byte = __heap_start;
    while (*byte == PAINT) byte++;
    return SP + 1 - (uint16_t)byte;
}

/* Sleeping with interrupts off ends the simulation. */
INLINE void close_board(void)
{
    UDR0 = '\n';
    cli();
    sleep_enable();
    sleep_cpu();
}

/* A count has outgrown 32 bits. */
__attribute__((used)) static void give_up(void)
{
    UDR0 = '\n';
    UDR0 = 'Z';
    close_board();
}
