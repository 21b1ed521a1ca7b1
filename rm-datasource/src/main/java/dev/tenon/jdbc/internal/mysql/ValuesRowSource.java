package dev.tenon.jdbc.internal.mysql;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.undo.capture.CaptureAttempt;
import dev.tenon.jdbc.internal.undo.capture.ImageReader;
import dev.tenon.jdbc.internal.undo.capture.RowConditions;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rows from VALUES or SET. A key that is an expression is computed once, into a variable that takes its place. */
final class ValuesRowSource extends RowSource {
    private static final int ITEMS_PER_QUERY = 1000;

    private final List<List<Sql>> rows = new ArrayList<>();
    private final List<Sql> assignments = new ArrayList<>();

    ValuesRowSource(CaptureAttempt attempt, MappedInsert insertion) throws SQLException {
        super(attempt, insertion);
        // Values that pass a variable on to each other must keep their order.
        boolean assignsVariables = plan.all().hasAnyWord(":=");
        for (List<TokenSpan> row : plan.rows()) {
            List<Sql> values = new ArrayList<>();
            for (int i = 0; i < row.size(); i++) {
                int column = insertion.columns().get(i);
                boolean early = assignsVariables || keyColumns.contains(column);
                values.add(early ? evaluatedOnce(column, row.get(i)) : attempt.sql(row.get(i)));
            }
            addedColumns.forEach(column -> values.add(variable(Sql.of(insertion.defaultOf(column)))));
            rows.add(values);
        }
    }

    /** Images the rows with these {@link #insertedKeys}. */
    static List<RowImage> find(CaptureAttempt attempt, Table table, List<List<Sql>> keys) throws SQLException {
        List<Sql> conditions = RowConditions.chunks(keys, ImageReader.KEYS_PER_QUERY).stream()
                .map(chunk -> RowConditions.matchesAny(table, ImageReader.ALIAS, table.keyColumns(), chunk))
                .toList();
        return attempt.images().where(table, conditions, true, false);
    }

    /** Whether the row plainly leaves its number to the server. */
    boolean isNumbered(int row) throws SQLException {
        return insertion.autoIncrementColumn() >= 0 && given(row, insertion.autoIncrementColumn()) == null;
    }

    /** Whether the keys are constants as they stand, so that nothing need run before the statement. */
    boolean isConstant() {
        return assignments.isEmpty();
    }

    /** Runs the expressions that were taken out of the statement. */
    void compute() throws SQLException {
        try {
            if (!assignments.isEmpty()) {
                warnings = attempt.runner().warningsOf(Sql.of("SET ").add(Sql.join(", ", assignments)));
            }
        } catch (SQLException e) {
            if (e.getErrorCode() != UNKNOWN_COLUMN) {
                throw e;
            }
            throw table.writeRefused(
                    "a key is computed from another column (" + e.getMessage() + ")", "Give the key as a value.");
        }
    }

    /**
     * The table's key of each row, as expressions that hold once every row has been inserted. Null if the server picks
     * the number of only some rows, or if that cannot be told from here.
     */
    @Nullable
    List<List<Sql>> insertedKeys() throws SQLException {
        int numbered = insertion.autoIncrementColumn();
        int picked = 0;
        List<List<Sql>> keys = new ArrayList<>();
        for (int row = 0; row < rows.size(); row++) {
            List<Sql> key = new ArrayList<>();
            for (int position : table.keyColumns()) {
                Column column = table.column(position);
                Object given = given(row, position);
                boolean whole = column.type().equals(MySqlColumn.INTEGER) && isWholeNumber(given);
                if (position == numbered && given == null) {
                    // One statement's numbers are consecutive if it is known how many it needs.
                    key.add(Sql.of("LAST_INSERT_ID()"
                            + (picked == 0 ? "" : " + " + picked + " * @@auto_increment_increment")));
                    picked++;
                } else if (position == numbered
                        && (!whole || String.valueOf(given).matches("0+"))) {
                    return null;
                } else if (whole) {
                    key.add(Sql.of(String.valueOf(given)));
                } else {
                    key.add(Sql.fill(column.castTemplate(), value(row, position)));
                }
            }
            keys.add(key);
        }
        return picked == 0 || picked == rows.size() ? keys : null;
    }

    @Override
    List<RowImage> candidates() throws SQLException {
        List<RowImage> candidates = new ArrayList<>();
        List<Integer> numbers = IntStream.range(0, rows.size()).boxed().toList();
        for (List<Integer> chunk : RowConditions.chunks(numbers, Math.max(1, ITEMS_PER_QUERY / keyColumns.size()))) {
            List<Sql> items = new ArrayList<>();
            chunk.forEach(row -> keyColumns.forEach(column -> items.add(insertion.stored(column, value(row, column)))));
            attempt.runner().one(Sql.of("SELECT ").add(Sql.join(", ", items)).add(" LIMIT 1"), result -> {
                for (int i = 0; i < chunk.size(); i++) {
                    candidates.add(candidate(result, 1 + i * keyColumns.size()));
                }
                return true;
            });
        }
        return candidates;
    }

    @Override
    Sql statement() throws SQLException {
        return isConstant() ? attempt.sql(plan.all()) : values(false).add(" ").add(attempt.sql(plan.tail()));
    }

    /** The statement, made to fail where it would have updated or replaced a row. */
    Sql failingOnCollision() throws SQLException {
        if (plan.mode() == Mode.REPLACE) {
            return values(true);
        }
        // The clause stays, since drivers and warnings depend on it. A first assignment that overflows stops it.
        TokenSpan tail = plan.tail();
        int start = tail.find(tail.from(), "UPDATE") + 1;
        String key = plan.table().qualifier() + "."
                + table.columnSql(table.keyColumns().get(0));
        return values(false)
                .add(" ")
                .add(attempt.sql(tail.before(start)))
                .add(" " + key + " = ~0 + (1 + LENGTH(" + key + ")), ")
                .add(attempt.sql(tail.after(start)));
    }

    private Sql values(boolean asInsert) throws SQLException {
        return head(asInsert)
                .add("VALUES ")
                .add(Sql.join(", ", rows.stream().map(Sql::list).toList()));
    }

    private Sql evaluatedOnce(int column, TokenSpan value) throws SQLException {
        if (isDefault(value)) {
            return insertion.hasComputedDefault(column) && keyColumns.contains(column)
                    ? variable(Sql.of(insertion.defaultOf(column)))
                    : attempt.sql(value);
        }
        return isLiteral(value) ? attempt.sql(value) : variable(attempt.sqlForQuery(value));
    }

    private Sql variable(Sql expression) {
        String name = "@tenon_" + assignments.size();
        assignments.add(Sql.of(name + " = (").add(expression).add(")"));
        return Sql.of(name);
    }

    private Sql value(int row, int column) {
        int index = insertion.columns().indexOf(column);
        if (addedColumns.contains(column)) {
            return rows.get(row).get(insertion.columns().size() + addedColumns.indexOf(column));
        }
        boolean byDefault =
                index < 0 || (isDefault(plan.rows().get(row).get(index)) && !insertion.hasComputedDefault(column));
        return byDefault ? Sql.of(insertion.defaultOf(column)) : rows.get(row).get(index);
    }

    /** A parameter's value or the value's text; null for NULL, and for a column that is left out. */
    private @Nullable Object given(int row, int column) throws SQLException {
        int index = insertion.columns().indexOf(column);
        TokenSpan value = index < 0 ? null : plan.rows().get(row).get(index);
        if (value == null || isDefault(value) || (value.size() == 1 && value.startsWith("NULL"))) {
            return null;
        }
        SqlToken token = value.token(value.from());
        return value.size() == 1 && token.kind() == SqlToken.Kind.PARAMETER
                ? token.parameter(attempt.request().parameters()).value()
                : value.text();
    }

    private static boolean isWholeNumber(@Nullable Object given) {
        return given instanceof Integer
                || given instanceof Long
                || (given instanceof String text
                        && !text.isEmpty()
                        && text.chars().allMatch(c -> c >= '0' && c <= '9'));
    }

    private static boolean isDefault(TokenSpan value) {
        return value.size() == 1 && value.startsWith("DEFAULT");
    }

    /** Also such as x'00', DATE '2020-01-01', 0x10 and TRUE. */
    private static boolean isLiteral(TokenSpan value) {
        if (value.size() == 2 && value.token(value.from()).kind() == SqlToken.Kind.WORD) {
            return value.token(value.from() + 1).kind() == SqlToken.Kind.STRING;
        }
        String word = value.word(value.from());
        return value.isConstant()
                || (value.size() == 1 && (Set.of("NULL", "TRUE", "FALSE").contains(word) || word.startsWith("0X")));
    }
}
