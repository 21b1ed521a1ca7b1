package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.SqlToken;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import dev.tenon.jdbc.internal.sql.TableRef;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import dev.tenon.jdbccommon.internal.sql.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Captures an UPDATE or a DELETE: locks and images the rows that its filter finds, runs it on those rows alone, and
 * images them again. Confining it makes the images exact at any isolation level, and whatever the filter depends on.
 */
final class ModifyCapture {
    private final Execution execution;
    private final Plan.Modify plan;
    private final ChangeCollector changes;
    private final RowFormat format;

    ModifyCapture(Execution execution, Plan.Modify plan) {
        this.execution = execution;
        this.plan = plan;
        changes = execution.changes();
        format = execution.format();
    }

    void run() throws SQLException {
        List<WriteTarget> targets = WriteTarget.of(execution, plan);
        Table first = targets.get(0).table();
        String pin = pin(first);
        if (pin != null) {
            execution.pin(pin);
            if (!cascades(first)
                    && targets.get(0).moving().isEmpty()
                    && execution.dialect().modifyAtOnce(execution, plan, first)) {
                return;
            }
        }
        List<Sql> conditions = repeatableFilter(targets);
        boolean wholeFilter = conditions.size() == plan.filter().terms().size() && !plan.limited();
        int found = 0;
        for (WriteTarget target : targets) {
            List<List<@Nullable ByteString>> keys = watch(target, pin != null);
            found += keys.size();
            Sql confinement = confinement(target, keys);
            conditions.add(wholeFilter && keys.size() > 1 ? format.asCheck(confinement, keys.size()) : confinement);
        }
        changes.followForeignKeys();
        boolean moves = changes.movesAnyRow();
        if (moves && plan.ignore()) {
            throw ChangeCollector.unforeseen(first, first.keyColumns().get(0));
        }
        boolean oneRow = pin != null && found == 1;
        if (moves || changes.watchedRows() > 1) {
            execution.protect();
        }
        StatementResult outcome =
                execution.write(oneRow || prunesTree(first, found) ? execution.sql(plan.all()) : confined(conditions));
        if (outcome.count() > changes.watchedRows()) {
            throw new UnimagedRowsException(first);
        }
        if (plan.delete() && outcome.count() == changes.watchedRows() && found == changes.watchedRows()) {
            changes.settleAsRemoved();
        } else {
            changes.settle();
        }
    }

    /**
     * H2 deletes rows that refer to each other only if the filter is always true. The rows that it finds are locked
     * and none cascades, so the update count shows whether one has been added since.
     */
    private boolean prunesTree(Table table, int found) {
        return plan.delete()
                && plan.filter().plain()
                && !plan.ignore()
                && plan.tail().isEmpty()
                && !plan.joined()
                && found > 1
                && !cascades(table)
                && table.children().stream()
                        .anyMatch(link -> link.foreignKey().child().equals(table.name()));
    }

    private boolean cascades(Table table) {
        return plan.delete()
                && table.children().stream().anyMatch(link -> link.foreignKey().onDelete() != ForeignKey.Action.NONE);
    }

    /** The statement's own spelling of its one row's key, or null if it does not name one row. */
    private @Nullable String pin(Table table) throws SQLException {
        if (plan.joined() || !plan.filter().plain()) {
            return null;
        }
        StringJoiner pin = new StringJoiner(",", table.key().lockName() + ":", "");
        for (int column : table.keyColumns()) {
            TokenSpan value =
                    plan.filter().equalities().get(table.column(column).name().toLowerCase(Locale.ROOT));
            if (value == null) {
                return null;
            }
            SqlToken token = value.token(value.from());
            Object given = token.kind() == SqlToken.Kind.PARAMETER
                    ? token.parameter(execution.request().parameters()).value()
                    : value.text();
            pin.add(given instanceof byte[] bytes ? HexFormat.of().formatHex(bytes) : String.valueOf(given));
        }
        return pin.toString();
    }

    private List<List<@Nullable ByteString>> watch(WriteTarget target, boolean pinned) throws SQLException {
        Table table = target.table();
        List<Integer> moving = target.moving();
        List<Sql> newValues = new ArrayList<>();
        for (int column : moving) {
            newValues.add(format.stored(table.column(column), foreseeable(target, column)));
        }
        Sql rest = Sql.of("FROM ");
        TokenSpan first = plan.sources().get(0);
        if (first.token(first.from()).isName()
                && !first.is(first.from() + 1, ".")
                && first.name(first.from()).equals(table.name().name())
                && TableRef.defines(plan.with(), table.name().name())) {
            // In a query, the common table expression would hide the target.
            rest.add(format.quote(table.name().schema()) + ".");
        }
        for (int i = 0; i < plan.sources().size(); i++) {
            rest.add(i == 0 ? "" : ", ").add(execution.current(plan.sources().get(i)));
        }
        if (!plan.filter().span().isEmpty()) {
            rest.add(" WHERE ").add(execution.current(plan.filter().span()));
        }
        rest.add(" ").add(execution.current(plan.choice()));
        if (!pinned && !plan.limited() && !plan.joined()) {
            rest.add(format.limit(execution.limits().rowsLeft() + 1));
        } else if (!plan.limited()) {
            rest.add(format.noLimit());
        }
        rest.add(format.lockOver(first, format.lock(target.ref().label(), plan.delete() || !moving.isEmpty())));
        Set<List<@Nullable ByteString>> keys = new LinkedHashSet<>();
        ImageReader.Query query = new ImageReader.Query(
                execution.current(plan.with()), newValues, target.ref().qualifier(), rest, !pinned);
        execution.images().read(table, query, (row, result) -> {
            // An outer join gives a row of NULLs where it found none.
            if (table.keyOf(row).contains(null)) {
                return;
            }
            keys.add(table.keyOf(row));
            if (plan.delete()) {
                changes.watchRemoval(table, row);
                return;
            }
            Map<Integer, @Nullable ByteString> moves = new HashMap<>();
            for (int i = 0; i < moving.size(); i++) {
                moves.put(moving.get(i), format.value(table.column(moving.get(i)), result, i + 1));
            }
            changes.watchUpdate(table, row, moves);
        });
        return List.copyOf(keys);
    }

    /** The value for a column, if a query gives the same as the UPDATE will. */
    private Sql foreseeable(WriteTarget target, int column) throws SQLException {
        TokenSpan value = Objects.requireNonNull(target.assigned().get(column));
        if (value.isEmpty()
                || value.is(value.from(), "DEFAULT")
                || Volatility.isRandom(value)
                || Volatility.usesClock(value)
                || readsEarlierAssignment(value)) {
            throw ChangeCollector.unforeseen(target.table(), column);
        }
        return execution.current(value);
    }

    /** MySQL lets an assignment see the ones before it. */
    private boolean readsEarlierAssignment(TokenSpan value) {
        return !execution.dialect().checksAtStatementEnd()
                && plan.assignments().stream()
                        .takeWhile(assignment -> assignment.value().from() != value.from())
                        .anyMatch(assignment -> IntStream.range(value.from(), value.to())
                                .anyMatch(i ->
                                        value.token(i).isName() && value.name(i).equalsIgnoreCase(assignment.last())));
    }

    /**
     * What is kept of the filter in the confined statement. For one table the keys can replace all of it. A join needs
     * its conditions, and a second throw of the dice among them would pass over rows that the first had chosen.
     */
    private List<Sql> repeatableFilter(List<WriteTarget> targets) throws SQLException {
        List<Sql> kept = new ArrayList<>();
        if (!plan.joined() && !plan.filter().plain()) {
            return kept;
        }
        boolean repeatable = !plan.joined()
                || !(plan.limited()
                        || Volatility.isRandom(plan.with())
                        || plan.sources().stream().anyMatch(Volatility::isRandom));
        for (TokenSpan term : plan.filter().terms()) {
            if (!Volatility.isRandom(term)) {
                kept.add(Sql.of("(").add(execution.sql(term)).add(")"));
            } else {
                repeatable &=
                        targets.size() == 1 && readsOnly(term, targets.get(0).ref());
            }
        }
        if (!repeatable) {
            throw new StatementRefusedException(
                    plan.verb() + " on " + targets.get(0).table(),
                    "its join has a LIMIT or is not deterministic, so it may pick other rows than were imaged",
                    "Pick the rows in the WHERE clause of a statement on one table.");
        }
        return kept;
    }

    private static boolean readsOnly(TokenSpan term, TableRef target) {
        for (int i = term.from(); i < term.to(); i++) {
            if (term.token(i).isName() && !term.is(i + 1, "(") && !term.is(i - 1, ".")) {
                if (!term.is(i + 1, ".") || !term.name(i).equals(target.label())) {
                    return false;
                }
            }
        }
        return true;
    }

    private Sql confinement(WriteTarget target, List<List<@Nullable ByteString>> keys) {
        Table table = target.table();
        String qualifier = target.ref().qualifier();
        Sql among = Sql.of("(").add(format.among(table, qualifier, table.keyColumns(), keys));
        if (plan.joined() && plan.sources().get(0).mentions(Set.of("LEFT", "RIGHT"))) {
            among.add(" OR " + qualifier + "."
                    + table.columnSql(table.keyColumns().get(0)) + " IS NULL");
        }
        return among.add(")");
    }

    private Sql confined(List<Sql> conditions) throws SQLException {
        return execution
                .sql(plan.head())
                .add(" WHERE ")
                .add(Sql.join(" AND ", conditions))
                .add(" ")
                .add(execution.sql(plan.tail()));
    }
}
