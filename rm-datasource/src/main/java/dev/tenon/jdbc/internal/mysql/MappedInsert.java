package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.Column.Trait;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.sql.Lexer;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * An INSERT or REPLACE laid over its table.
 *
 * @param columns the table's position of each value in a row
 * @param keys those by which its rows are found; the table's own key comes first
 */
record MappedInsert(CaptureAttempt attempt, Plan.Insert plan, Table table, List<Integer> columns, List<TableKey> keys) {
    /** Returns null if the statement names a column, or has a number of values, that this description lacks. */
    static @Nullable MappedInsert of(CaptureAttempt attempt, Plan.Insert plan, Table table)
            throws StatementRefusedException {
        List<Integer> columns = new ArrayList<>();
        plan.columns().forEach(name -> columns.add(table.position(name)));
        if (columns.isEmpty() && (plan.rows().isEmpty() || !plan.rows().get(0).isEmpty())) {
            IntStream.range(0, table.columns().size())
                    .filter(column -> !table.column(column).is(Trait.INVISIBLE))
                    .forEach(columns::add);
        }
        if (columns.contains(-1)
                || plan.rows().stream().anyMatch(row -> row.size() != columns.size())
                || plan.assignments().stream().anyMatch(assignment -> table.position(assignment.lastName()) < 0)) {
            return null;
        }
        if (!table.hasKey()) {
            return new MappedInsert(attempt, plan, table, columns, List.of(KeylessInsert.foreseeableColumns(table)));
        }
        List<TableKey> keys = new ArrayList<>(List.of(table.key()));
        if (plan.mode() != Mode.INSERT || plan.ignore()) {
            keys.addAll(table.uniques());
        }
        // An ignored row changes nothing, so it need not be found.
        keys.removeIf(key -> plan.mode() == Mode.INSERT && !key.equals(table.key()) && isComputed(table, key));
        for (TableKey key : keys) {
            if (isComputed(table, key)
                    || (plan.mode() != Mode.INSERT
                            && !table.hasAcceptedTriggers()
                            && key.columns().stream().anyMatch(table::isSetByTrigger))) {
                throw table.writeRefused(
                        "the unique key " + key.lockName()
                                + " is computed, so the rows that it meets cannot be foreseen",
                        "Send an UPDATE, and an INSERT if it finds no row.");
            }
        }
        return new MappedInsert(attempt, plan, table, columns, keys);
    }

    /** Whether every row is inserted, or else the statement fails. */
    boolean isPlain() {
        return plan.mode() == Mode.INSERT && !plan.ignore();
    }

    /** Whether a trigger may store a row under other keys than it is given. */
    boolean keysMayDiffer() {
        return table.hasTriggers() && keyColumns().stream().anyMatch(table::isSetByTrigger);
    }

    /** The columns of {@link #keys}. */
    List<Integer> keyColumns() {
        return keys.stream().flatMap(key -> key.columns().stream()).distinct().toList();
    }

    /** The column of the table's key that the server numbers, or -1. */
    int autoIncrementColumn() {
        return table.keyColumns().stream()
                .filter(column -> table.column(column).is(Trait.AUTO_INCREMENT))
                .findFirst()
                .orElse(-1);
    }

    /** A column's default as SQL. The implicit default of a lenient session is the type's empty value. */
    String defaultOf(int position) {
        Column column = table.column(position);
        if (column.is(Trait.AUTO_INCREMENT)) {
            return "NULL";
        }
        return !column.defaultValue().isEmpty() ? column.defaultValue() : column.is(Trait.NULLABLE) ? "NULL" : "''";
    }

    boolean hasComputedDefault(int position) {
        TokenSpan value =
                Lexer.read(defaultOf(position), MySqlSyntax.DEFAULT, false).all();
        return Volatility.usesClock(value) || Volatility.isRandom(value) || value.hasAnyWord("(");
    }

    /** A select item that images a value as the column will store it. It is NULL where the server picks a number. */
    Sql stored(int position, Sql value) {
        Column column = table.column(position);
        Sql cast = Sql.fill(column.castTemplate(), value);
        if (column.is(Trait.AUTO_INCREMENT)) {
            cast = Sql.of("NULLIF(").add(cast).add(", IF(LOCATE('NO_AUTO_VALUE_ON_ZERO', @@sql_mode), NULL, 0))");
        }
        return attempt.format().selectItem(column, cast);
    }

    /** Whether a key is offered a NULL that it cannot hold. IGNORE or a lenient session stores another value. */
    boolean offersRefusedNull(RowImage candidate) {
        return keyColumns().stream()
                .anyMatch(position -> candidate.value(position) == null
                        && !table.column(position).is(Trait.NULLABLE)
                        && !table.column(position).is(Trait.AUTO_INCREMENT));
    }

    private static boolean isComputed(Table table, TableKey key) {
        return key.parts().stream()
                .anyMatch(
                        part -> part.column() < 0 || table.column(part.column()).is(Trait.GENERATED));
    }
}
