/* Numbers as people read them. */
#include "format.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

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

pk_digits pk_rounded(double value) {
    double size = fabs(value);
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
    pk_digits digits;
    snprintf(digits.text, sizeof digits.text, "%.40s %s",
             (unit ? pk_rounded(amount) : pk_fixed(amount, 0)).text, units[unit]);
    return digits;
}

pk_digits pk_amount(const char *event, int64_t count) {
    if (count != PAPIKIT_NOT_COUNTED && pk_is_time(event))
        return pk_duration((double)count);
    return pk_grouped(count);
}

pk_digits pk_mean_amount(const char *event, double mean) {
    return pk_is_time(event) ? pk_duration(mean) : pk_rounded(mean);
}

pk_digits pk_signed_amount(const char *event, int64_t difference) {
    pk_digits digits;
    snprintf(digits.text, sizeof digits.text, "%s%.40s", difference > 0 ? "+" : "",
             pk_amount(event, difference).text);
    return digits;
}

pk_digits pk_signed_percent(double percent) {
    pk_digits digits = {""};
    if (!isnan(percent))
        snprintf(digits.text, sizeof digits.text, "%s%.40s%%", percent >= 0.005 ? "+" : "",
                 pk_fixed(percent, 2).text);
    return digits;
}
