/* Numbers as people read them. */
#include "../result/units.h"
#include "format.h"

#include <inttypes.h>
#include <stdio.h>

pk_digits pk_digits_of(const char *format, ...) {
    pk_digits digits;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(digits.text, sizeof digits.text, format, arguments);
    va_end(arguments);
    return digits;
}

pk_digits pk_grouped(int64_t count) {
    pk_digits grouped = {"not counted"};
    if (count == PAPIKIT_NOT_COUNTED)
        return grouped;
    char plain[24], *out = grouped.text;
    int length = snprintf(plain, sizeof plain, "%" PRId64, count);
    for (int i = 0; i <= length; i++) {
        if (i > (count < 0) && i < length && (length - i) % 3 == 0)
            *out++ = ',';
        *out++ = plain[i];
    }
    return grouped;
}

static pk_digits scientific(double amount, int decimals) {
    int exponent = (int)floor(log10(fabs(amount)));
    return pk_digits_of("%.20se%d", pk_fixed(amount / pow(10, exponent), decimals).text, exponent);
}

pk_digits pk_rounded(double value) {
    double size = fabs(value);
    if (isnormal(size) && size < 0.0005)
        return scientific(value, 2);
    if (size >= 1000 && size < 9e18)
        return pk_grouped(llround(value));
    int decimals = (size < 100) + (size < 10) + (size < 1);
    return pk_fixed(value, size == 0 ? 0 : decimals);
}

pk_digits pk_duration(double nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t unit = 0;
    double amount = nanoseconds;
    for (; fabs(amount) >= 999.5 && unit + 1 < PK_COUNT(units); unit++)
        amount /= 1000;
    return pk_digits_of("%.40s %s", (unit ? pk_rounded(amount) : pk_fixed(amount, 0)).text,
                        units[unit]);
}

pk_digits pk_amount(const char *event, int64_t count) {
    if (count != PAPIKIT_NOT_COUNTED && pk_is_time(event))
        return pk_duration((double)count);
    return pk_grouped(count);
}

pk_digits pk_mean_amount(const char *event, double mean) {
    return pk_is_time(event) ? pk_duration(mean) : pk_rounded(mean);
}

static pk_digits six_figures(double amount) {
    int exponent = isnormal(amount) ? (int)floor(log10(fabs(amount))) : 5;
    if (exponent >= 5 && exponent < 18)
        return pk_grouped(llround(amount));
    return exponent >= -4 && exponent < 5 ? pk_fixed(amount, 5 - exponent) : scientific(amount, 5);
}

static pk_digits with_unit(pk_digits number, const char *unit) {
    return pk_digits_of("%.26s%s%.20s", number.text, *unit ? " " : "", unit);
}

pk_digits pk_quantity(const char *event, const char *unit, double amount) {
    return unit ? with_unit(six_figures(amount), unit) : pk_mean_amount(event, amount);
}

pk_digits pk_steps_text(const pk_value *value, int64_t steps) {
    if (steps == PK_ABSENT || !value->unit)
        return pk_amount(value->event, steps);
    return value->scale ? pk_quantity(value->event, value->unit, pk_amount_of(value, steps))
                        : with_unit(pk_grouped(steps), value->unit);
}

pk_digits pk_count_text(const pk_node *node, const char *event) {
    pk_value value = pk_value_called(node, event);
    return pk_steps_text(&value, value.count);
}

pk_digits pk_signed_amount(const char *event, int64_t difference) {
    return pk_digits_of("%s%.40s", difference > 0 ? "+" : "", pk_amount(event, difference).text);
}

pk_digits pk_percent(double percent, int decimals) {
    return pk_digits_of("%.46s%%", pk_fixed(percent, decimals).text);
}

pk_digits pk_signed_percent(double percent) {
    if (isnan(percent))
        return (pk_digits){""};
    return pk_digits_of("%s%.40s%%", percent >= 0.005 ? "+" : "", pk_fixed(percent, 2).text);
}
