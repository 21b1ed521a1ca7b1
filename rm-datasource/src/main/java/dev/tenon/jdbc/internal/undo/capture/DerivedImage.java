package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.ImageRule;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.math.BigDecimal;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Computes a row's after-image from its before-image, for an UPDATE that sets columns to constants or adds constants to
 * them. It declines wherever the result is not certain, and the row is then read again.
 */
public final class DerivedImage {
    /** Servers compute exactly with numbers of this many digits, and with their sums. */
    private static final int MAX_DIGITS = 30;

    private static final Pattern NUMBER = Pattern.compile("-?[0-9]{1,30}(\\.[0-9]{1,30})?");
    private static final Pattern PLAIN_STRING = Pattern.compile("'[^']*'");

    /** These mean something else than a column of their name. */
    private static final Pattern BARE_FUNCTION = Pattern.compile("(CURRENT_|UTC_|LOCALTIME).*|TRUE|FALSE|NULL");

    private static final Object UNKNOWN = new Object();

    private enum Operation {
        SET,
        ADD,
        /** The value is the next of the {@link #selectItems}. */
        SET_SELECTED
    }

    private record Edit(
            int column, Operation operation, @Nullable Object value) {}

    private final CaptureAttempt attempt;
    private final Table table;
    private final List<Edit> edits = new ArrayList<>();
    private final List<Sql> selectItems = new ArrayList<>();
    private int rows;
    private @Nullable RowChange change;

    private DerivedImage(CaptureAttempt attempt, Table table) {
        this.attempt = attempt;
        this.table = table;
    }

    /** For a statement on one table that moves no row. Null if its after-image has to be read in any case. */
    static @Nullable DerivedImage of(CaptureAttempt attempt, Plan.Modify plan, WriteTarget target) throws SQLException {
        Table table = target.table();
        if (plan.delete() || plan.ignore() || table.hasTriggers()) {
            return null;
        }
        for (Column column : table.columns()) {
            if (column.imageRule() == ImageRule.Fixed.UNSTEADY) {
                return null;
            }
        }
        DerivedImage derived = new DerivedImage(attempt, table);
        for (Map.Entry<Integer, TokenSpan> assignment : target.assigned().entrySet()) {
            Edit edit = derived.edit(assignment.getKey(), assignment.getValue());
            if (edit == null) {
                return null;
            }
            derived.edits.add(edit);
        }
        return derived;
    }

    /** What must come first in the query for the before-image. */
    public List<Sql> selectItems() {
        return selectItems;
    }

    /** Takes each row of that query. */
    public void accept(RowImage before, ResultSet result) throws SQLException {
        RowImage after = ++rows == 1 ? after(before, result) : null;
        change = after == null ? null : new RowChange(table, before, after);
    }

    /**
     * The write that had this result, or null if its row must be read. A row that seems unchanged is read too: it gets no
     * undo record, so no undo would notice what a new trigger has done to it.
     */
    public @Nullable CapturedWrite toWrite(StatementResult result) throws SQLException {
        if (change == null || !change.differs() || result.count() != 1 || result.warnings() != null) {
            return null;
        }
        ChangeCollector changes = new ChangeCollector(attempt);
        changes.add(table, change.before(), change.after());
        return changes.toWrite(result);
    }

    private @Nullable RowImage after(RowImage before, ResultSet result) throws SQLException {
        List<@Nullable ByteString> values = new ArrayList<>(before.values());
        int selected = 0;
        for (Edit edit : edits) {
            Column column = table.column(edit.column);
            ByteString current = before.value(edit.column);
            ByteString image = null;
            if (edit.value != null) {
                image = switch (edit.operation) {
                    case SET -> column.imageRule().imageOf(edit.value, current);
                    case ADD ->
                        current == null
                                ? null
                                : column.imageRule()
                                        .imageOf(
                                                new BigDecimal(current.toStringUtf8()).add((BigDecimal) edit.value),
                                                current);
                    case SET_SELECTED -> attempt.format().value(column, result, ++selected);
                };
                if (image == null) {
                    return null;
                }
            }
            if (table.isInLockForm(edit.column) && !Objects.equals(image, current)) {
                return null;
            }
            values.set(edit.column, image);
        }
        return new RowImage(values, before.lockForms());
    }

    private @Nullable Edit edit(int position, TokenSpan expression) throws SQLException {
        Column column = table.column(position);
        if (expression.size() == 1 || expression.isConstant()) {
            Object value = constant(expression);
            if (value == null) {
                return column.is(Column.Trait.NULLABLE) ? new Edit(position, Operation.SET, null) : null;
            } else if (column.imageRule() == ImageRule.Fixed.DATE && isDate(expression)) {
                selectItems.add(attempt.format().selectItemAsStored(column, attempt.sql(expression)));
                return new Edit(position, Operation.SET_SELECTED, value);
            }
            return column.imageRule().takes(value) ? new Edit(position, Operation.SET, value) : null;
        }
        int sign = expression.find(expression.from(), "+", "-");
        List<String> path = expression.before(sign).asPath();
        if (path.isEmpty()
                || table.position(path.get(path.size() - 1)) != position
                || BARE_FUNCTION.matcher(expression.word(expression.from())).matches()
                || !(constant(expression.after(sign + 1)) instanceof BigDecimal number)
                || !column.imageRule().takes(number)) {
            return null;
        }
        return new Edit(position, Operation.ADD, expression.is(sign, "-") ? number.negate() : number);
    }

    private boolean isDate(TokenSpan constant) throws SQLException {
        SqlToken token = constant.token(constant.from());
        Object value = token.kind() == SqlToken.Kind.PARAMETER
                ? token.parameter(attempt.request().parameters()).value()
                : null;
        return value instanceof LocalDate || value instanceof java.sql.Date;
    }

    /** A number, a string, null for NULL, or else {@link #UNKNOWN}. */
    private @Nullable Object constant(TokenSpan span) throws SQLException {
        if (!span.isConstant()) {
            return span.size() == 1 && span.startsWith("NULL") ? null : UNKNOWN;
        }
        SqlToken token = span.token(span.from());
        if (token.kind() == SqlToken.Kind.PARAMETER) {
            Parameter parameter = token.parameter(attempt.request().parameters());
            Object value = parameter.value();
            return value == null ? null : parameter.isSentAsGiven() ? given(value) : UNKNOWN;
        }
        String text = span.text();
        if (NUMBER.matcher(text).matches()) {
            return given(new BigDecimal(text));
        }
        return PLAIN_STRING.matcher(text).matches() ? text.substring(1, text.length() - 1) : UNKNOWN;
    }

    private static Object given(Object value) {
        if (value instanceof Long || value instanceof Integer || value instanceof Short || value instanceof Byte) {
            return BigDecimal.valueOf(((Number) value).longValue());
        } else if (value instanceof Boolean truth) {
            return truth ? BigDecimal.ONE : BigDecimal.ZERO;
        } else if (value instanceof BigDecimal number) {
            // A driver may write a very large or small one with an exponent, which makes it approximate.
            return number.precision() <= MAX_DIGITS && number.toString().indexOf('E') < 0 ? number : UNKNOWN;
        }
        return value instanceof String ? value : UNKNOWN;
    }
}
