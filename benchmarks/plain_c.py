"""The baseline for firmware.py: the same model as plain C with stored weights, bit-equal in Q15.

It is what one would write by hand first: a loop for each matrix, the ring as a shift, `tanhf` in
float, and 64-bit sums in the readout.
"""

import numpy as np

from edgeres.core.formats import TANH_TABLE
from edgeres_export.c.text import number, numbers

_ROM = """
#include <stdint.h>
#ifdef __AVR__
#include <avr/pgmspace.h>
#define GET(x) _Generic(x, float: pgm_read_float(&x), int16_t: (int16_t)pgm_read_word(&x), \\
    int32_t: (int32_t)pgm_read_dword(&x))
#else
#define PROGMEM
#define GET(x) x
#endif
"""
_FIXED = f"""
static const int16_t table[] PROGMEM = {{{numbers(TANH_TABLE)}}};
static inline value move(value old, sum total, sum leak) {{
    sum x = (total + ((sum)1 << (SHIFT - 1))) >> SHIFT;
    x = (x < -131072 ? -131072 : x > 131071 ? 131071 : x) + 131072;
    const sum low = GET(table[x >> 10]), high = GET(table[(x >> 10) + 1]);
    return old + (((low + (((high - low) * (x & 1023) + 512) >> 10) - old) * leak + 16384) >> 15);
}}
static inline value average(sum total, sum count) {{
    const sum lifted = total + count / 2, whole = lifted / count - (lifted % count < 0);
    return whole > 32767 ? 32767 : whole;
}}
"""
_FLOAT = """
#include <math.h>
static inline value move(value old, sum x, sum leak) { return old + leak * (tanhf(x) - old); }
static inline value average(sum total, sum count) { return total / count; }
"""
_FEATURES = {
    "state": "s->x[i]",
    "last": "s->x[i]",
    "mean": "average(s->mean[i], s->count)",
    "change": "average(s->change[i], s->count)",
    "max": "s->max[i]",
}
_POOLS = {
    "mean": "s->mean[i] += now;",
    "change": "s->change[i] += now < old ? (sum)old - now : (sum)now - old;",
    "max": "if (now > s->max[i]) s->max[i] = now;",
}


def plain_header(program):
    """A header named `model`, for ring models whose pools do not fill."""
    network, readout, fixed = program.network, program.readout, program.fixed
    value, total, least = ("int16_t", "int32_t", -32768) if fixed else ("float", "float", -1)
    pools = [name for name in _POOLS if name in network.features]
    inputs, arrays = program.inputs, {}

    def table(values, kind=value):
        values = np.asarray(values).astype(np.int64 if fixed else np.float32).ravel()
        return arrays.setdefault((kind, numbers(values)), f"t{len(arrays)}")

    scaled = f"(input[i] - GET({table(inputs.centre)}[i])) * GET({table(inputs.gain)}[i])"
    if fixed:
        bits = f"GET({table(inputs.shift)}[i])"
        scaled = f"((sum){scaled} + ((sum)1 << {bits} >> 1)) >> {bits}".replace(
            "(input", "((sum)input"
        )
    limit, blocks = 32767 if fixed else 1, []
    for start, block in zip(network.starts, program.blocks, strict=True):
        (link,), stop = block.links, start + block.units
        width, source = len(link.indices), "u" if link.source == "input" else "s->x"
        bias = f"+ GET({table(block.bias(), total)}[i - {start}])" if block.bias_scaling else ""
        blocks.append(f"""
    old = s->x[{stop - 1}], w = {table(link.matrix(block.units))};
    for (int i = {start}; i < {stop}; ++i, w += {width}) {{
        sum total = (sum){number(block.ring_weight)} * old {bias};
        for (int j = 0; j < {width}; ++j) total += (sum)GET(w[j]) * {source}[{link.indices[0]} + j];
        old = s->x[i];
        const value now = s->x[i] = move(old, total, {number(block.leak_rate)});
        {" ".join(_POOLS[name] for name in pools)}
    }}""")
    features = "s->x" if network.features == ("state",) else "f"
    made = "".join(
        f"for (int i = 0; i < UNITS; ++i) f[{n} * UNITS + i] = {_FEATURES[name]};"
        for n, name in enumerate(network.features)
    )
    weights = table(readout.weights.T)
    bias, low, high = (table(each, total) for each in (readout.bias, readout.low, readout.high))
    rounded = f"(total + {2**readout.shift // 2}) >> {readout.shift}" if fixed else "total"
    return f"""
#pragma once
{_ROM}
#define MODEL_INPUTS {network.channels}
#define MODEL_OUTPUTS {program.output_count}
#define UNITS {network.units}
#define SHIFT {program.shift}
typedef {value} value, model_input_t;
typedef {total} sum, model_output_t;
typedef struct {{
    value x[UNITS];
    {"".join(f"{'value' if name == 'max' else 'sum'} {name}[UNITS];" for name in pools)}
    sum count;
}} model_state_t;
void model_init(model_state_t *), model_reset(model_state_t *);
void model_step(model_state_t *, const value *), model_read(const model_state_t *, sum *);
#ifdef MODEL_IMPLEMENTATION
{_FIXED if fixed else _FLOAT}
{"".join(f"static const {k} {n}[] PROGMEM = {{{v}}};" for (k, v), n in arrays.items())}
void model_reset(model_state_t *s) {{
    for (unsigned i = 0; i < sizeof *s; ++i) ((volatile char *)s)[i] = 0;
    {f"for (int i = 0; i < UNITS; ++i) s->max[i] = {least};" * ("max" in pools)}
}}
void model_init(model_state_t *s) {{ model_reset(s); }}
void model_step(model_state_t *s, const value *input) {{
    value u[MODEL_INPUTS], old;
    const value *w;
    for (int i = 0; i < MODEL_INPUTS; ++i) {{
        const sum x = {scaled};
        u[i] = x < -{limit} ? -{limit} : x > {limit} ? {limit} : x;
    }}
    {"++s->count;" * bool(pools)}{"".join(blocks)}
}}
void model_read(const model_state_t *s, sum *output) {{
    {f"value f[{network.feature_count}]; {made}" * (features == "f")}
    const value *w = {weights};
    for (int n = 0; n < MODEL_OUTPUTS; ++n, w += {network.feature_count}) {{
        {"int64_t" if fixed else "float"} total = 0;
        for (int i = 0; i < {network.feature_count}; ++i) total += (sum)GET(w[i]) * {features}[i];
        const sum y = (sum)({rounded}) + GET({bias}[n]), low = GET({low}[n]), high = GET({high}[n]);
        output[n] = y < low ? low : y > high ? high : y;
    }}
}}
#endif
"""
