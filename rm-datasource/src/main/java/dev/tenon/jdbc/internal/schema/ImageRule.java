package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * What can be told of a column's image after an UPDATE that gave no warning, without reading it. A rule must also hold
 * if the column has since been altered in a way that {@link TableDefinition#shape} does not show.
 */
public interface ImageRule {
    /** The image of a value that it {@link #takes}, in place of the current one; null unless it is certain. */
    default @Nullable ByteString imageOf(Object value, @Nullable ByteString current) {
        return null;
    }

    /** Numbers come as {@code BigDecimal}. */
    default boolean takes(Object value) {
        return false;
    }

    enum Fixed implements ImageRule {
        /** It may change although the statement does not set it. */
        UNSTEADY,
        /** It stays as it is, unless the statement sets it. */
        STEADY,
        /** Steady, and a date is stored as the server casts it. Only the driver knows which day it sends. */
        DATE
    }

    /** An integer or a decimal between these bounds, which are included. */
    record Digits(boolean isDecimal, int scale, BigDecimal lowest, BigDecimal highest) implements ImageRule {
        /** MySQL reads a prepared statement's negative parameter as unsigned, if it is added to an unsigned column. */
        @Override
        public boolean takes(Object value) {
            return value instanceof BigDecimal number
                    && number.scale() <= scale
                    && (number.signum() >= 0 || lowest.signum() < 0);
        }

        @Override
        public @Nullable ByteString imageOf(Object value, @Nullable ByteString current) {
            BigDecimal number = (BigDecimal) value;
            // Only a stored decimal shows the scale that its column has now.
            boolean sameScale = current == null ? !isDecimal : new BigDecimal(current.toStringUtf8()).scale() == scale;
            return sameScale && number.compareTo(lowest) >= 0 && number.compareTo(highest) <= 0
                    ? ByteString.copyFromUtf8(number.setScale(scale).toPlainString())
                    : null;
        }
    }

    /** Text with no padding, in a character set that includes ASCII. */
    record Ascii(long maxLength) implements ImageRule {
        /** A session may take an empty string for NULL, cut spaces off the end in silence, or misread a backslash. */
        @Override
        public boolean takes(Object value) {
            if (!(value instanceof String text) || text.isEmpty() || text.length() > maxLength || text.endsWith(" ")) {
                return false;
            }
            for (int i = 0; i < text.length(); i++) {
                char next = text.charAt(i);
                if (next < ' ' || next > '~' || next == '\\') {
                    return false;
                }
            }
            return true;
        }

        @Override
        public ByteString imageOf(Object value, @Nullable ByteString current) {
            return ByteString.copyFromUtf8((String) value);
        }
    }
}
