/* Each segment is loaded where it runs, so no start-up code is needed. The driver lies apart from
 * the model and its library routines: only instructions from MODEL_AT on are counted. */
SECTIONS
{
    .driver DRIVER_AT : { *driver.o(.text* .rodata* .srodata*) }
    .text MODEL_AT : { *(.text* .rodata* .srodata* .ARM.extab*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    . = RAM_AT;
    .data : { *(.data* .sdata*) }
    .bss : { *(.bss* .sbss* COMMON) }
    /DISCARD/ : { *(.eh_frame*) }
}
