package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.read.ConstraintReads.Row;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.sql.Assignment;
import dev.tenon.jdbc.internal.sql.Plan;
import dev.tenon.jdbc.internal.sql.Plan.Insert.Mode;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbc.internal.sql.RequiredEquality;
import dev.tenon.jdbc.internal.sql.TokenSpan;
import dev.tenon.jdbc.internal.sql.Volatility;
import dev.tenon.jdbccommon.internal.sql.Parameter;
import dev.tenon.proto.internal.Wire;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A table that a statement writes, and what the statement tells of the rows' values.
 *
 * @param use where it picks the rows; null for an INSERT
 * @param assigned the value for each column that it sets in a row that exists
 */
record WrittenTable(
        KnownTables known,
        Plan.Write plan,
        Table table,
        @Nullable TableUse use,
        Map<Integer, TokenSpan> assigned) {
    /** Also marks their uses as locked, and has the search follow what the writes set off. */
    static List<WrittenTable> of(Plan statement, List<TableUse> main, RelationResolver.Search search)
            throws SQLException {
        List<WrittenTable> written = new ArrayList<>();
        if (statement instanceof Plan.Insert insert) {
            Table table = search.describe(Objects.requireNonNull(insert.table().name()));
            TableUse use =
                    main.stream().filter(WrittenTable::isFirst).findFirst().orElse(null);
            if (table != null) {
                written.add(
                        new WrittenTable(search.known(), insert, table, use, assigned(table, insert.assignments())));
            }
        } else if (statement instanceof Plan.Modify modify) {
            for (TableUse use : main) {
                Map<Integer, TokenSpan> assigned = assigned(use.table, assignmentsTo(use, modify));
                boolean isDeleted = modify.deleted().isEmpty()
                        ? isFirst(use)
                        : modify.deleted().stream().anyMatch(name -> answersTo(use, name));
                if (modify.delete() ? isDeleted : !assigned.isEmpty()) {
                    written.add(new WrittenTable(search.known(), modify, use.table, use, assigned));
                }
            }
        }
        for (WrittenTable target : written) {
            if (target.use != null) {
                target.use.isLocked = true;
            }
            addEffects(target.table, target.deletes() ? null : target::isAssigned, search, new HashSet<>());
        }
        return written;
    }

    /** Whether it may have passed over a row because of a constraint or a condition, and so left it unlocked. */
    boolean maySkip(List<RowChange> changes) {
        if (!(plan instanceof Plan.Insert insert)) {
            return plan instanceof Plan.Modify modify && modify.ignore();
        }
        boolean updates = insert.mode() != Mode.INSERT && !insert.ignore();
        boolean canSkip = insert.ignore()
                || (updates ? !insert.condition().isEmpty() : insert.tail().startsWith("ON"));
        long written = changes.stream()
                .filter(change -> change.table().name().equals(table.name()))
                .filter(change -> change.after() != null && (updates || change.before() == null))
                .count();
        return insert.rows().isEmpty()
                ? canSkip
                : (canSkip || updates) && written < insert.rows().size();
    }

    /**
     * Adds the reads of its constraints.
     *
     * @param storedAsGiven false if the database may have cut or rounded the values
     */
    void readConstraints(
            List<@Nullable Parameter> parameters, boolean storedAsGiven, Consumer<Wire.Read.Builder> reads) {
        ConstraintReads constraints = new ConstraintReads(known, reads);
        boolean trusted = storedAsGiven && !table.hasTriggers();
        if (plan instanceof Plan.Insert insert) {
            List<Row> rows = insert.rows().isEmpty() || !trusted
                    ? List.of(Row.UNKNOWN)
                    : insert.rows().stream()
                            .map(values -> inserted(insert, values, parameters))
                            .toList();
            for (Row row : rows) {
                constraints.collisions(table, row, position -> true, insert.mode() != Mode.INSERT);
                constraints.parents(table, row, position -> true);
            }
        }
        Row before = position -> {
            ColumnValues values = use == null ? null : use.constants.get(position);
            return values == null ? null : values.hashes(table.column(position).hasher(), parameters);
        };
        if (deletes()) {
            constraints.children(table, before, position -> true, true);
        }
        if (!assigned.isEmpty() || (plan instanceof Plan.Insert insert && insert.mode() == Mode.MERGE_BY_KEY)) {
            Row after = position -> {
                TokenSpan value = assigned.get(position);
                return value != null
                        ? given(value, position, parameters)
                        : isAssigned(position) ? null : before.hashes(position);
            };
            constraints.collisions(table, trusted ? after : Row.UNKNOWN, this::isAssigned, false);
            constraints.parents(table, trusted ? after : Row.UNKNOWN, this::isAssigned);
            constraints.children(table, before, this::isAssigned, false);
        }
    }

    boolean ignoresErrors() {
        return plan instanceof Plan.Insert insert
                ? insert.ignore()
                : plan instanceof Plan.Modify modify && modify.ignore();
    }

    boolean onlyInserts() {
        return plan instanceof Plan.Insert insert && insert.mode() == Mode.INSERT;
    }

    private boolean deletes() {
        return plan instanceof Plan.Modify modify
                ? modify.delete()
                : plan instanceof Plan.Insert insert
                        && (insert.mode() == Mode.REPLACE
                                || (insert.mode() == Mode.MERGE_USING
                                        && insert.all().hasAnyWord("DELETE")));
    }

    private boolean isAssigned(int position) {
        Column column = table.column(position);
        boolean follows =
                table.hasTriggers() || column.is(Column.Trait.GENERATED) || column.is(Column.Trait.SELF_UPDATING);
        return assigned.containsKey(position) || (follows && !assigned.isEmpty());
    }

    private Row inserted(Plan.Insert insert, List<TokenSpan> values, List<@Nullable Parameter> parameters) {
        List<Integer> positions = insert.columns().isEmpty()
                ? IntStream.range(0, table.columns().size())
                        .filter(position -> !table.column(position).is(Column.Trait.INVISIBLE))
                        .boxed()
                        .toList()
                : insert.columns().stream().map(table::position).toList();
        return position -> {
            int index = positions.indexOf(position);
            if (index >= 0 && index < values.size() && !values.get(index).startsWith("DEFAULT")) {
                return given(values.get(index), position, parameters);
            }
            Column column = table.column(position);
            // With no default it is NULL, or an identity.
            boolean equalsNoOther = column.defaultValue().isEmpty()
                    || column.defaultValue().equalsIgnoreCase("NULL")
                    || Volatility.isFresh(column.defaultValue(), insert.all().syntax());
            return equalsNoOther && !column.is(Column.Trait.GENERATED) ? List.of() : null;
        };
    }

    private @Nullable List<Integer> given(TokenSpan value, int position, List<@Nullable Parameter> parameters) {
        RequiredEquality.Value constant = RequiredEquality.Value.of(value);
        if (constant == null) {
            return Volatility.isFresh(value) && !value.hasAnyWord("SELECT", "CASE", "COALESCE", "IFNULL", "IF")
                    ? List.of()
                    : null;
        }
        return new ColumnValues(List.of(constant)).hashes(table.column(position).hasher(), parameters);
    }

    private static boolean isFirst(TableUse use) {
        return use.block.sources().get(0).equals(use.source);
    }

    /** Whether letter case counts depends on the server, so an exact match wins. */
    private static boolean answersTo(TableUse use, QualifiedName name) {
        boolean hasExactMatch =
                use.block.sources().stream().anyMatch(source -> source.label().equals(name.name()));
        return hasExactMatch
                ? use.source.label().equals(name.name())
                : use.source.label().equalsIgnoreCase(name.name());
    }

    /** Only joins that stand before SET can have more than one table written to. */
    private static List<Assignment> assignmentsTo(TableUse use, Plan.Modify modify) {
        if (!modify.joined() || modify.sources().size() > 1) {
            return isFirst(use) ? modify.assignments() : List.of();
        }
        return modify.assignments().stream()
                .filter(assignment -> {
                    QualifiedName qualifier = assignment.qualifier();
                    return qualifier == null || answersTo(use, qualifier);
                })
                .toList();
    }

    private static Map<Integer, TokenSpan> assigned(Table table, List<Assignment> assignments) {
        Map<Integer, TokenSpan> assigned = new HashMap<>();
        for (Assignment assignment : assignments) {
            int position = table.position(assignment.lastName());
            // Otherwise it sets a field of a column.
            position = position >= 0 || assignment.path().size() == 1
                    ? position
                    : table.position(assignment.path().get(0));
            if (position >= 0) {
                assigned.merge(position, assignment.value(), (first, second) -> second.after(second.to()));
            }
        }
        return assigned;
    }

    /** @param assigned null for a delete */
    private static void addEffects(
            Table table, @Nullable IntPredicate assigned, RelationResolver.Search search, Set<ForeignKey> followed)
            throws SQLException {
        search.addWriteEffects(table);
        for (ForeignKey key : table.definition().children()) {
            ForeignKey.Action action = assigned == null ? key.onDelete() : key.onUpdate();
            boolean isSetOff = assigned == null
                    || key.parentColumns().stream().mapToInt(table::position).anyMatch(assigned);
            Table child = action != ForeignKey.Action.NONE && isSetOff && followed.add(key)
                    ? search.describe(key.child())
                    : null;
            if (child != null) {
                boolean deletes = assigned == null && action == ForeignKey.Action.CASCADE;
                addEffects(child, deletes ? null : position -> true, search, followed);
            }
        }
    }
}
