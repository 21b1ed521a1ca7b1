package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.sql.QueryBlock;
import dev.tenon.jdbc.internal.sql.ReadShape;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One described table in one FROM clause, and what is known of the rows that matter there. Only planning changes it. */
final class TableUse {
    /** One column of one use. */
    record Field(TableUse use, int position) {
        Column column() {
            return use.table.column(position);
        }
    }

    /** A row matters only if its column equals the other field, and their hashes can be compared. */
    record Link(int position, Field other) {}

    /** A constant that a unique key's column must equal. */
    record Pin(Column column, ColumnValues value) {}

    final QueryBlock block;
    final QueryBlock.Source source;
    final Table table;
    final Wire.TableName name;

    /** False if its rows are not simply those of the table, so that its keys prove nothing. */
    final boolean isPlain;

    final Map<Integer, ColumnValues> constants = new LinkedHashMap<>();
    final List<Link> links = new ArrayList<>();
    final ColumnUsage usage;

    /** The constants by which at most one of its rows matters; null if several may. */
    @Nullable
    List<Pin> pins;

    /** Whether global locks guard the rows that the statement finds here. */
    boolean isLocked;

    /** Whether the statement means to pass over rows that others are working on. */
    boolean skipsRows;

    TableUse(
            QueryBlock block,
            QueryBlock.Source source,
            Table table,
            Wire.TableName name,
            boolean isPlain,
            ReadShape shape) {
        this.block = block;
        this.source = source;
        this.table = table;
        this.name = name;
        this.isPlain = isPlain;
        usage = new ColumnUsage(shape, block, source, table, isPlain);
    }

    boolean isNullable() {
        return block.nullable().contains(source);
    }

    /** The sets of columns in which no two rows are equal. */
    List<List<Integer>> uniqueKeys() {
        return table.definition().indexes().stream()
                .filter(index -> isPlain && index.immediate())
                .filter(index ->
                        index.parts().stream().noneMatch(part -> part.column().isEmpty()))
                .map(index -> index.parts().stream()
                        .map(part -> table.position(part.column()))
                        .toList())
                .toList();
    }

    boolean isSingle(List<@Nullable Parameter> parameters) {
        return pins != null && pins.stream().allMatch(pin -> pin.value.picksOne(pin.column, parameters));
    }

    /** Every row that passes the constants, with all columns. */
    Wire.Read.Builder filter(List<@Nullable Parameter> parameters) {
        Wire.Read.Builder read = Wire.Read.newBuilder().setTable(name);
        constants.forEach((position, values) -> {
            List<Integer> hashes = values.hashes(table.column(position).hasher(), parameters);
            if (hashes != null) {
                read.addEqualities(equality(table.columnHashes().get(position), hashes));
            }
        });
        return read;
    }

    /** Covers all that the statement can learn here. */
    Wire.Read.Builder all(List<@Nullable Parameter> parameters) {
        return only(filter(parameters), usage.all());
    }

    /**
     * Covers which rows the statement picks, given that something else covers the rows that it found. A row that was
     * there in vain matters only if it kept a row of NULLs away, or was counted for an OFFSET.
     */
    Wire.Read.Builder others(List<@Nullable Parameter> parameters) {
        return only(filter(parameters), usage.inConditions())
                .setMissedRowsOnly(!isNullable() && !block.is(QueryBlock.Trait.OFFSET));
    }

    /** With no values it takes NULL, as the coordinator needs one. */
    static Wire.Read.Equality equality(int column, List<Integer> hashes) {
        return Wire.Read.Equality.newBuilder()
                .setColumn(column)
                .addAllValues(hashes.isEmpty() ? List.of(ValueHasher.NULL) : hashes)
                .build();
    }

    private static Wire.Read.Builder only(Wire.Read.Builder read, Wire.Read.@Nullable Columns columns) {
        return columns == null ? read : read.setOnly(columns);
    }
}
