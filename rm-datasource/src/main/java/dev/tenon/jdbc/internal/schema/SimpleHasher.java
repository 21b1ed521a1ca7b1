package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import com.google.protobuf.UnsafeByteOperations;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.regex.Pattern;

/** The hashers of the types that need no settings. */
public enum SimpleHasher implements ValueHasher {
    /** For a type or a collation whose equality is not known. */
    NONE,
    BOOLEAN,
    BYTES,
    UUID,
    /** A {@code java.sql.Date} is unknown, since its day depends on the time zone that the driver applies. */
    DATE;

    /** How many of a value's bytes are hashed. */
    public static final int PREFIX_BYTES = 200;

    private static final Pattern UUID_TEXT = Pattern.compile("\\p{XDigit}{8}(-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

    /** Calendars disagree on earlier years. */
    private static final Pattern DATE_TEXT = Pattern.compile("(1[6-9]|[2-9][0-9])[0-9]{2}-[0-9]{2}-[0-9]{2}");

    @Override
    public int ofStored(ByteString image) {
        return switch (this) {
            case NONE -> UNKNOWN;
            case BOOLEAN -> image.isEmpty() ? UNKNOWN : ofValue("1tT".indexOf(image.byteAt(0)) >= 0);
            case BYTES -> ofBytes(image);
            case UUID, DATE -> TextHasher.EXACT.ofStored(image);
        };
    }

    @Override
    public int ofValue(Object value) {
        return switch (this) {
            case NONE -> UNKNOWN;
            case BOOLEAN -> isTruthValue(value) ? NumberHasher.INTEGER.ofValue(value) : UNKNOWN;
            case BYTES -> value instanceof byte[] bytes ? ofBytes(UnsafeByteOperations.unsafeWrap(bytes)) : UNKNOWN;
            case UUID -> ofText(value, java.util.UUID.class, UUID_TEXT);
            case DATE -> ofText(value, LocalDate.class, DATE_TEXT);
        };
    }

    private static boolean isTruthValue(Object value) {
        return value instanceof Boolean
                || ((value instanceof Integer || value instanceof BigDecimal)
                        && (value.toString().equals("0") || value.toString().equals("1")));
    }

    private static int ofText(Object value, Class<?> type, Pattern spelling) {
        return (type.isInstance(value) || value instanceof String)
                        && spelling.matcher(value.toString()).matches()
                ? TextHasher.EXACT.ofValue(value.toString())
                : UNKNOWN;
    }

    /** Zeros at the end may be padding. */
    private static int ofBytes(ByteString bytes) {
        long state = StableHash.START;
        long significant = state;
        for (int i = 0; i < Math.min(bytes.size(), PREFIX_BYTES); i++) {
            state = StableHash.add(state, Byte.toUnsignedInt(bytes.byteAt(i)));
            significant = bytes.byteAt(i) == 0 ? significant : state;
        }
        return StableHash.finish(significant);
    }
}
