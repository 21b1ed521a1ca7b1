package dev.tenon.jdbc.internal.schema;

import com.google.protobuf.ByteString;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * Columns or expressions whose values are locked together.
 *
 * @param lockName the name under which their values are locked
 */
public record TableKey(String lockName, List<Part> parts, boolean nullsEqual) {
    /**
     * One column or expression.
     *
     * @param column its index, or -1 for an expression
     * @param lockForm an index into {@link RowImage#lockForms}, or -1 if the column's image serves
     * @param binary whether the image is no text
     */
    public record Part(int column, int lockForm, boolean binary) {}

    public List<Integer> columns() {
        return parts.stream().map(Part::column).filter(column -> column >= 0).toList();
    }

    /** One text for all rows that the database holds equal in this key; null if a NULL makes the row unlike any. */
    public @Nullable String lockValue(@Nullable RowImage row) {
        if (row == null) {
            return null;
        }
        List<@Nullable ByteString> values = new ArrayList<>(parts.size());
        for (Part part : parts) {
            boolean isNull = part.column >= 0 && row.value(part.column) == null;
            values.add(
                    isNull
                            ? null
                            : part.lockForm < 0
                                    ? row.value(part.column)
                                    : row.lockForms().get(part.lockForm));
        }
        return lockValueOfParts(values);
    }

    /** Like {@link #lockValue}, from the lock form or the image of each part. */
    public @Nullable String lockValueOfParts(List<@Nullable ByteString> values) {
        StringJoiner text = new StringJoiner(",");
        for (int i = 0; i < parts.size(); i++) {
            ByteString value = values.get(i);
            if (value == null && !nullsEqual) {
                return null;
            } else if (value == null) {
                text.add("\\N");
            } else if (parts.get(i).binary) {
                text.add(HexFormat.of().formatHex(value.toByteArray()));
            } else {
                text.add(value.toStringUtf8().replace("\\", "\\\\").replace(",", "\\,"));
            }
        }
        return text.toString();
    }
}
