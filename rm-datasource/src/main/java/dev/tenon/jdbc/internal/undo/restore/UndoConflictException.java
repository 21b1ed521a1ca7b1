package dev.tenon.jdbc.internal.undo.restore;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.proto.internal.Formats;
import dev.tenon.proto.internal.Wire;
import dev.tenon.proto.internal.Wire.Parking.Difference;
import java.sql.SQLException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A branch cannot be undone without harm, so it parks. */
final class UndoConflictException extends SQLException {
    private static final int MAX_DIFFERENCES = 200;
    private static final int MAX_SHOWN_BYTES = 2000;

    private final transient List<Difference> differences;

    UndoConflictException(String reason, List<Difference> differences) {
        super(reason);
        this.differences = List.copyOf(differences.subList(0, Math.min(MAX_DIFFERENCES, differences.size())));
    }

    Wire.Parking parking() {
        return Wire.Parking.newBuilder()
                .setReason(String.valueOf(getMessage()))
                .addAllDifferences(differences)
                .build();
    }

    /** The reason and the differences, as one paragraph. */
    String inWords() {
        return Formats.clip(getMessage()
                + differences.stream().map(UndoConflictException::inWords).collect(Collectors.joining()));
    }

    private static String inWords(Difference difference) {
        boolean wholeRow = difference.getColumn().isEmpty();
        String absent = wholeRow ? "no row" : "NULL";
        return " Key " + difference.getKey() + " of " + difference.getTable()
                + (wholeRow ? "" : ", " + difference.getColumn())
                + ": expected " + (difference.hasExpected() ? difference.getExpected() : absent) + ", found "
                + (difference.hasFound() ? difference.getFound() : absent) + ".";
    }

    /** The difference in one column or, if {@code column} is negative, in whether the row is there. */
    static Difference difference(RowChange change, int column, @Nullable RowImage found) {
        Table table = change.table();
        RowImage any = Objects.requireNonNull(
                change.after() != null ? change.after() : change.before() != null ? change.before() : found);
        Difference.Builder difference = Difference.newBuilder()
                .setTable(table.label())
                .setKey(table.keyColumns().stream()
                        .map(key -> String.valueOf(show(table, key, any)))
                        .collect(Collectors.joining(",")))
                .setColumn(column < 0 ? "" : table.column(column).name());
        Optional.ofNullable(show(table, column, change.before())).ifPresent(difference::setBefore);
        Optional.ofNullable(show(table, column, change.after())).ifPresent(difference::setExpected);
        Optional.ofNullable(show(table, column, found)).ifPresent(difference::setFound);
        return difference.build();
    }

    private static @Nullable String show(Table table, int column, @Nullable RowImage row) {
        if (row != null && column < 0) {
            return Formats.clip(IntStream.range(0, table.columns().size())
                    .mapToObj(i -> table.column(i).name() + "=" + Objects.toString(show(table, i, row), "NULL"))
                    .collect(Collectors.joining(", ")));
        }
        return row == null ? null : show(row.value(column), table.column(column).kind() == Column.Kind.BYTES);
    }

    static @Nullable String show(@Nullable ByteString value, boolean binary) {
        if (value == null) {
            return null;
        }
        ByteString start = value.substring(0, Math.min(MAX_SHOWN_BYTES, value.size()));
        String text = binary ? "0x" + HexFormat.of().formatHex(start.toByteArray()) : start.toStringUtf8();
        return start.size() < value.size() ? text + "… (" + value.size() + " bytes)" : text;
    }
}
