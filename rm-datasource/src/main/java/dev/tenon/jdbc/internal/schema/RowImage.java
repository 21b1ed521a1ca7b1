package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A row's image.
 *
 * @param values one for each column; null for SQL NULL
 * @param lockForms one for each of {@link Table#lockForms}; they serve locks and are not stored
 */
public record RowImage(List<@Nullable ByteString> values, List<@Nullable ByteString> lockForms) {
    /** What a row costs beyond its values, in memory and in an undo record. */
    private static final int BYTES_PER_VALUE = 4;

    public @Nullable ByteString value(int column) {
        return values.get(column);
    }

    public List<@Nullable ByteString> values(List<Integer> columns) {
        List<@Nullable ByteString> chosen = new ArrayList<>(columns.size());
        columns.forEach(column -> chosen.add(values.get(column)));
        return chosen;
    }

    /** This row with other values in some columns. Its lock forms are not brought up to date. */
    public RowImage with(Map<Integer, @Nullable ByteString> changes) {
        List<@Nullable ByteString> changed = new ArrayList<>(values);
        changes.forEach(changed::set);
        return new RowImage(changed, lockForms);
    }

    public long bytes() {
        long bytes = 0;
        for (ByteString value : values) {
            bytes += BYTES_PER_VALUE + (value == null ? 0 : value.size());
        }
        return bytes;
    }

    public static @Nullable ByteString utf8(@Nullable String text) {
        return text == null ? null : ByteString.copyFromUtf8(text);
    }

    public static @Nullable ByteString bytes(byte @Nullable [] bytes) {
        return bytes == null ? null : ByteString.copyFrom(bytes);
    }
}
