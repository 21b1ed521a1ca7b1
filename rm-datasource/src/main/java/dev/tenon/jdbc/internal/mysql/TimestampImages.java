package dev.tenon.jdbc.internal.mysql;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column.Kind;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbccommon.internal.sql.Sql;
import dev.tenon.jdbccommon.internal.sql.SqlRunner;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * TIMESTAMP values, imaged as seconds since 1970. SQL can only name one by the session's local time, so in the hour
 * that a zone repeats, two instants have one name, which the server reads as one of them.
 */
final class TimestampImages {
    private TimestampImages() {}

    static String literal(ByteString image) {
        return isZero(image) ? "'0000-00-00 00:00:00'" : "FROM_UNIXTIME(" + seconds(image) + ")";
    }

    /** A condition that an index can serve. Its range is one point, unless the server would misread the literal. */
    static String isAt(String column, ByteString image) {
        if (isZero(image)) {
            return column + " = " + literal(image);
        }
        String seconds = seconds(image);
        String reach = "2 * ABS(" + misreading(image) + ")";
        return column + " BETWEEN FROM_UNIXTIME(" + seconds + " - " + reach + ") AND FROM_UNIXTIME(" + seconds + " + "
                + reach + ") AND UNIX_TIMESTAMP(" + column + ") = " + seconds;
    }

    /** The values in the before-images whose literal this session would take for another instant. */
    static Set<ByteString> misread(SqlRunner runner, List<RowChange> changes) throws SQLException {
        List<ByteString> images =
                changes.stream().flatMap(TimestampImages::before).distinct().toList();
        Set<ByteString> misread = new HashSet<>();
        for (List<ByteString> chunk : RowConditions.chunks(images, ImageReader.KEYS_PER_QUERY)) {
            List<String> tests =
                    chunk.stream().map(image -> misreading(image) + " <> 0").toList();
            runner.one(Sql.of("SELECT " + String.join(", ", tests)), result -> {
                for (int i = 0; i < chunk.size(); i++) {
                    if (result.getBoolean(i + 1)) {
                        misread.add(chunk.get(i));
                    }
                }
                return true;
            });
        }
        return misread;
    }

    /** The instants in a change's before-image. */
    static Stream<ByteString> before(RowChange change) {
        RowImage before = change.before();
        return before == null
                ? Stream.empty()
                : IntStream.range(0, before.values().size())
                        .filter(column -> change.table().column(column).kind() == Kind.INSTANT)
                        .boxed()
                        .flatMap(column -> Stream.ofNullable(before.value(column)))
                        .filter(image -> !isZero(image));
    }

    private static String misreading(ByteString image) {
        return "UNIX_TIMESTAMP(" + literal(image) + ") - " + seconds(image);
    }

    private static boolean isZero(ByteString image) {
        return new BigDecimal(image.toStringUtf8()).signum() == 0;
    }

    private static String seconds(ByteString image) {
        return new BigDecimal(image.toStringUtf8()).toPlainString();
    }
}
