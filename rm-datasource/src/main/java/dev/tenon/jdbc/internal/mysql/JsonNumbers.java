package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Compares JSON documents with those in records of the first release, whose decimals return as doubles. */
final class JsonNumbers {
    private static final Pattern STRING_OR_FRACTION =
            Pattern.compile("\"(?:[^\"\\\\]++|\\\\.)*+\"|(-?\\d++(?:\\.\\d++(?:e-?\\d++)?|e-?\\d++))");

    private JsonNumbers() {}

    /** Whether two documents differ only in how they spell numbers of the same value, as 1.10 and 1.1 do. */
    static boolean alike(@Nullable ByteString one, @Nullable ByteString other) {
        return one != null && other != null && byValue(one).equals(byValue(other));
    }

    private static String byValue(ByteString document) {
        return STRING_OR_FRACTION
                .matcher(JsonImage.of(document).text().toStringUtf8())
                .replaceAll(match -> {
                    String number = match.group(1);
                    return number == null
                            ? Matcher.quoteReplacement(match.group())
                            : new BigDecimal(number).stripTrailingZeros().toString();
                });
    }
}
