/* ---- Links: the weighted sums of what a block reads ---- */
//% if "tables" in plan.methods or plan.networks
{# #}
typedef {{ "uint32_t" if fixed else "float" }} name_entry_t;{{ " /* unsigned, since twice a term may not fit int32 */" if fixed else "" }}
//% endif
//% if plan.whole_tables or plan.networks
{# #}
/* A running sum, which the compiler is not to take apart: that would need more registers. */
NAME_INLINE name_entry_t name_hold(name_entry_t sum)
{
//% if fixed
    NAME_KEEP(sum);
//% endif
    return sum;
}
//% endif
//% if "tables" in plan.methods
//% set column = "source[%s_GET(uint16_t, *column++)]" % NAME if plan.scattered else "*source++"
{# #}
/* Weights of one size need no products: four terms have only 16 signed sums, so list those once
 * and let each unit pick one. Bit n of an entry's index is set if term n is added. */

/* Takes one more term into a table of `size` entries, which doubles them. */
NAME_COMPACT void name_add_term(name_entry_t *table, uint_fast8_t size, name_entry_t term)
{
    name_entry_t *plus = table + size;
    do {
        const name_entry_t entry = *table;
        *plus++ = entry + term;
        *table++ = entry - term;
    } while (--size);
}
//% if plan.whole_tables
{# #}
#ifndef __AVR__ /* too long there */
/* Four terms at once. In Gray code order, each entry is one addition from the last. */
NAME_OUTLINE void name_fill_table(name_entry_t *table, const name_value_t *x,
    name_fast_t scale, name_entry_t sum)
{
    name_entry_t a = (name_entry_t)(scale * x[0]), b = (name_entry_t)(scale * x[1]);
    name_entry_t c = (name_entry_t)(scale * x[2]), d = (name_entry_t)(scale * x[3]);
    table[0] = sum = name_hold(sum - a - b - c - d);
    a += a, b += b, c += c, d += d;
//% set code = [0, 1, 3, 2, 6, 7, 5, 4, 12, 13, 15, 14, 10, 11, 9, 8]
//% for before, after in zip(code, code[1:])
    table[{{ after }}] = sum = name_hold(sum {{ "+" if after > before else "-" }} {{ {1: "a", 2: "b", 4: "c", 8: "d"}[(after - before) | abs] }});
//% endfor
}
#endif
//% endif
{# #}
/* The tables of a link. A bias is the last term, and `start` is added to the first table. */
NAME_OUTLINE void name_tabulate(name_entry_t *table, const name_value_t *source,
    const name_link_t *link, name_entry_t start)
{
    const name_fast_t scale = NAME_GET_VALUE(link->scale);
    unsigned left = NAME_GET(uint16_t, link->width);
    source += NAME_GET(uint16_t, link->first);
//% if plan.scattered
    const uint16_t *column = name_columns + NAME_GET(name_offset_t, link->columns);
//% endif
//% if plan.whole_tables
#ifndef __AVR__
    for (; left >= 4; left -= 4, table += 16, start = 0) {
//% if plan.scattered
        const name_value_t x[4] = {
            source[column[0]], source[column[1]], source[column[2]], source[column[3]]};
        name_fill_table(table, x, scale, start);
        column += 4;
//% else
        name_fill_table(table, source, scale, start);
        source += 4;
//% endif
        NAME_KEEP(left);
    }
#endif
//% endif
    for (uint_fast8_t size = 1;; size = (uint_fast8_t)(2 * size)) {
        if (size == 16) size = 1, table += 16, start = 0;
        if (!left--) {
//% if plan.signed_bias
            const name_sum_t bias = NAME_GET_SUM(link->bias);
            if (bias == 0) return;
            if (size == 1) *table = start;
            name_add_term(table, size, (name_entry_t)bias);
//% endif
            return;
        }
        if (size == 1) *table = start;
        const name_fast_t x = {{ column }};
        name_add_term(table, size, (name_entry_t)((name_sum_t)scale * x));
    }
}

/* A unit's entry in table `group`. Its byte holds the four signs as an offset into four tables. */
NAME_INLINE name_sum_t name_look_up(const name_entry_t *tables, const uint8_t *signs,
    int group)
{
    const uint8_t offset = {{ NAME ~ "_GET(uint8_t, signs[group])" if plan.baked else "signs[group]" }};
    const char *four = (const char *)(tables + group / 4 * 64);
#ifndef __AVR__
    NAME_KEEP(four);
#endif
    return *(const name_sum_t *)(const void *)(four + offset);
}
//% endif
//% if "dense" in plan.methods
{# #}
NAME_INLINE name_sum_t name_add_dense(name_sum_t sum, const name_value_t *weight,
    const name_value_t *source, unsigned width)
{
//% if fixed
#ifdef NAME_DSP
    for (; width >= 2; width -= 2, weight += 2, source += 2) {
        sum = name_multiply_add_pairs(sum, name_pair(weight), name_pair(source));
    }
#endif
//% endif
    for (; width; --width, ++weight, ++source) {
        sum = name_multiply_add(sum, NAME_GET_VALUE(*weight), *source);
    }
    return sum;
}
//% endif
//% if "sparse" in plan.methods
{# #}
NAME_INLINE name_sum_t name_add_sparse(name_sum_t sum, const name_value_t *weight,
    const name_value_t *source, const uint16_t *column, unsigned width)
{
    for (; width; --width, ++weight, ++column) {
        sum = name_multiply_add(sum, NAME_GET_VALUE(*weight), source[NAME_GET(uint16_t, *column)]);
    }
    return sum;
}
//% endif
//% for network in plan.networks
//% set walk = adders(*network)
{# #}
/* The sums of {{ network[1] | length }} values for {{ network[0] }} units, with the signs baked in. For a few values at a time,
 * `sum` visits each signed sum that some unit needs, by turning one sign after another. */
NAME_OUTLINE void name_add_up_{{ loop.index0 }}(name_entry_t *sums, const name_value_t *x, name_fast_t scale,
    name_entry_t start)
{
    volatile name_entry_t part[{{ walk.parts }}]; /* volatile holds the order, which needs few registers */
    name_entry_t sum, {{ walk.names | join(", ") }};
//% for group in walk.groups
{# #}
//% for term, column in group.terms
    {{ term }} = (name_entry_t)((name_sum_t)scale * x[{{ column }}]);
//% endfor
    sum = {{ group.first }};
    {% for term in group.turned %}{{ term }} += {{ term }}{{ ";" if loop.last else ", " }}{% endfor %}
//% for line in group.lines
    {{ line | replace("hold", name ~ "_hold") }};
//% endfor
//% endfor
}
//% endfor
