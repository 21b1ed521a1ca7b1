package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import java.math.BigDecimal;
import org.jspecify.annotations.Nullable;

/**
 * Hashes a column's values for read validation. If the database can find {@code column = value} true for a row, then
 * the row's image and the value have the same hash, or one of the two is {@link #UNKNOWN}. The same holds between two
 * columns whose hashers are equal. Other instances and releases compare these hashes, so they never change.
 */
public interface ValueHasher {
    /** May be equal to any value. */
    int UNKNOWN = 0;

    /** SQL NULL, which equals no value. */
    int NULL = 1;

    int ofStored(ByteString image);

    int ofValue(Object value);

    default int ofImage(@Nullable ByteString image) {
        return image == null ? NULL : ofStored(image);
    }

    default int ofParameter(Parameter parameter) {
        Object value = parameter.value();
        if (value == null) {
            return NULL;
        }
        return parameter.isSentAsGiven() ? ofValue(value) : UNKNOWN;
    }

    /** For a value as a driver returns or takes it. Drivers may return null for a zero date. */
    default int ofObject(@Nullable Object value) {
        return value == null ? UNKNOWN : ofValue(value);
    }

    /** Anything but a plain number, string or truth value is unknown. */
    default int ofLiteral(TokenSpan literal) {
        boolean negative = literal.size() == 2 && literal.startsWith("-");
        if (literal.size() != 1 && !negative) {
            return UNKNOWN;
        }
        String text = literal.after(literal.to() - 1).text();
        SqlToken.Kind kind = literal.token(literal.to() - 1).kind();
        if (kind == SqlToken.Kind.NUMBER) {
            // An exponent may make it a floating-point number.
            boolean exact = text.length() <= NumberHasher.MAX_DIGITS && text.indexOf('e') < 0 && text.indexOf('E') < 0;
            return exact ? ofValue(new BigDecimal(negative ? "-" + text : text)) : UNKNOWN;
        } else if (kind == SqlToken.Kind.STRING && !negative) {
            String quote = text.substring(0, 1);
            boolean plain = (quote.equals("'") || quote.equals("\"")) && text.indexOf('\\') < 0;
            return plain ? ofValue(text.substring(1, text.length() - 1).replace(quote + quote, quote)) : UNKNOWN;
        }
        return switch (literal.word(literal.from())) {
            case "TRUE" -> ofValue(true);
            case "FALSE" -> ofValue(false);
            default -> UNKNOWN;
        };
    }
}
