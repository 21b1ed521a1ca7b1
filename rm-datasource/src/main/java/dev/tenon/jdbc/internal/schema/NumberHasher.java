package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Hashes exact numbers by their shortest plain digits. A floating-point value is unknown, as it equals many of them.
 *
 * @param scale the most digits after the point that the column holds; the database may round a value that has more
 */
public record NumberHasher(int scale) implements ValueHasher {
    public static final NumberHasher INTEGER = new NumberHasher(0);

    /** A database may round a longer number. */
    static final int MAX_DIGITS = 60;

    /** A string may be compared as a double, which tells only these apart from their neighbours. */
    private static final Pattern SHORT_INTEGER = Pattern.compile("-?[0-9]{1,15}");

    @Override
    public int ofStored(ByteString image) {
        long state = StableHash.START;
        long significant = state;
        boolean inFraction = false;
        boolean zero = true;
        for (int i = 0; i < image.size(); i++) {
            byte next = image.byteAt(i);
            if ((next < '0' || next > '9') && next != '.' && next != '-') {
                return UNKNOWN;
            }
            inFraction |= next == '.';
            zero &= next <= '0';
            state = StableHash.add(state, next);
            significant = inFraction && next <= '0' ? significant : state;
        }
        return zero ? StableHash.of("0") : StableHash.finish(significant);
    }

    @Override
    public int ofValue(Object value) {
        if (value instanceof Long || value instanceof Integer || value instanceof Short || value instanceof Byte) {
            return StableHash.of(value.toString());
        } else if (value instanceof Boolean truth) {
            return StableHash.of(truth ? "1" : "0");
        } else if (value instanceof BigInteger number) {
            return ofValue(new BigDecimal(number));
        } else if (value instanceof BigDecimal number) {
            boolean isShort = number.precision() + Math.abs((long) number.scale()) <= MAX_DIGITS;
            BigDecimal shortest = isShort ? number.stripTrailingZeros() : number;
            return isShort && shortest.scale() <= scale ? StableHash.of(shortest.toPlainString()) : UNKNOWN;
        }
        return scale == 0
                        && value instanceof String text
                        && SHORT_INTEGER.matcher(text).matches()
                ? ofValue(Long.parseLong(text))
                : UNKNOWN;
    }

    /** A driver may return any small integer as a truth value. */
    @Override
    public int ofObject(@Nullable Object value) {
        return value instanceof Boolean ? UNKNOWN : ValueHasher.super.ofObject(value);
    }
}
