package dev.tenon.jdbc.internal.read;

import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.NumberHasher;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.SimpleHasher;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableDefinition;
import dev.tenon.jdbc.internal.schema.ValueHasher;
import dev.tenon.jdbc.internal.sql.QualifiedName;
import dev.tenon.jdbccommon.internal.table.OwnTable;
import dev.tenon.proto.internal.Wire;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/** The rows that a table's constraints look at when a row is written: those with its unique values, its parents, its children. */
final class ConstraintReads {
    /** With more changes, their tables are read whole. */
    private static final int MAX_CHANGES = 300;

    /** What is known of a row's values. */
    interface Row {
        Row UNKNOWN = position -> null;

        /** Null if the column may hold anything. Empty if it is NULL or newly generated, and so equals no other row's. */
        @Nullable
        List<Integer> hashes(int position);
    }

    private final KnownTables known;
    private final Consumer<Wire.Read.Builder> reads;
    private final Set<QualifiedName> cascaded = new HashSet<>();

    ConstraintReads(KnownTables known, Consumer<Wire.Read.Builder> reads) {
        this.known = known;
        this.reads = reads;
    }

    /** All that these writes depended on, for when no lock guards it. */
    void ofChanges(List<RowChange> changes) {
        if (changes.size() > MAX_CHANGES) {
            changes.stream().map(RowChange::table).distinct().forEach(table -> {
                reads.accept(read(table));
                parents(table, Row.UNKNOWN, position -> true);
                children(table, Row.UNKNOWN, position -> true, true);
            });
            return;
        }
        for (RowChange change : changes) {
            Table table = change.table();
            RowImage before = change.before();
            RowImage after = change.after();
            if (before != null) {
                Wire.Read.Builder own = read(table);
                Row row = rowOf(table, before);
                table.keyColumns().forEach(position -> restrict(own, table.column(position), row, position));
                reads.accept(own);
                children(table, row, change::changed, after == null);
            }
            if (after != null) {
                collisions(table, rowOf(table, after), change::changed, false);
                parents(table, rowOf(table, after), change::changed);
            }
        }
    }

    /**
     * The rows that have one of this row's unique values.
     *
     * @param written the columns that are given a value
     * @param wholeRows whether their other columns matter too
     */
    void collisions(Table table, Row row, IntPredicate written, boolean wholeRows) {
        // The inbox does not act on a duplicate: it locks that row, and inserts again if an undo has taken it away.
        if (table.name().name().equalsIgnoreCase(OwnTable.INBOX)) {
            return;
        }
        for (TableDefinition.Index index : table.definition().indexes()) {
            Wire.Read.Builder read = read(table);
            boolean isWritten = false;
            boolean mayCollide = true;
            boolean hasExpression = false;
            for (TableDefinition.Part part : index.parts()) {
                int position = part.column().isEmpty() ? -1 : table.position(part.column());
                hasExpression |= position < 0;
                isWritten |= position < 0 || written.test(position);
                if (position >= 0) {
                    Column column = table.column(position);
                    read.getOnlyBuilder().addColumns(column.nameHash());
                    // An index may compare only a prefix, or by a collation of its own.
                    Row compared = part.lockForm().isEmpty() ? row : Row.UNKNOWN;
                    mayCollide &= restrict(read, column, compared, position) || index.nullsEqual();
                }
            }
            if (isWritten && mayCollide) {
                reads.accept(wholeRows || hasExpression ? read.clearOnly() : read);
            }
        }
    }

    void parents(Table table, Row row, IntPredicate written) {
        for (ForeignKey key : table.definition().parents()) {
            if (key.childColumns().stream().mapToInt(table::position).anyMatch(written)) {
                related(table, row, key.childColumns(), key.parentRoot(), key.parentColumns())
                        .ifPresent(reads);
            }
        }
    }

    void children(Table table, Row row, IntPredicate written, boolean deletes) {
        for (ForeignKey key : table.definition().children()) {
            if (key.parentColumns().stream().mapToInt(table::position).noneMatch(written)) {
                continue;
            }
            ForeignKey.Action action = deletes ? key.onDelete() : key.onUpdate();
            // A cascade writes those rows, whichever of their columns someone else has changed.
            related(table, row, key.parentColumns(), key.childRoot(), key.childColumns())
                    .map(read -> action == ForeignKey.Action.NONE ? read : read.clearOnly())
                    .ifPresent(reads);
            if (action != ForeignKey.Action.NONE && cascaded.add(key.child())) {
                cascade(key, deletes && action == ForeignKey.Action.CASCADE);
            }
        }
    }

    /** A cascade writes the children, so their constraints count too. */
    private void cascade(ForeignKey key, boolean deletes) {
        Table child = known.find(key.child());
        if (child == null) {
            reads.accept(Wire.Read.newBuilder().setTable(known.any()));
            return;
        }
        IntPredicate written = position ->
                deletes || key.childColumns().contains(child.column(position).name());
        if (!deletes) {
            reads.accept(read(child));
        }
        children(child, Row.UNKNOWN, written, deletes);
    }

    /** The rows at the other end of a foreign key; nothing if this end is NULL. */
    private Optional<Wire.Read.Builder> related(
            Table table, Row row, List<String> ownColumns, QualifiedName otherName, List<String> otherColumns) {
        Table other = known.find(otherName);
        Wire.Read.Builder read = other != null
                ? read(other)
                : Wire.Read.newBuilder().setTable(known.names().read(otherName));
        for (int i = 0; i < ownColumns.size(); i++) {
            int position = table.position(ownColumns.get(i));
            int theirs = other == null ? -1 : other.position(otherColumns.get(i));
            ValueHasher own = table.column(position).hasher();
            // A number refers to a number, and all of those are hashed alike.
            ValueHasher hasher = other != null && theirs >= 0
                    ? other.column(theirs).hasher()
                    : own instanceof NumberHasher ? own : SimpleHasher.NONE;
            int column = Column.hashOfName(otherColumns.get(i));
            read.getOnlyBuilder().addColumns(column);
            List<Integer> hashes = hasher.equals(own) ? row.hashes(position) : null;
            if (hashes != null && hashes.isEmpty()) {
                return Optional.empty();
            } else if (hashes != null) {
                read.addEqualities(TableUse.equality(column, hashes));
            }
        }
        return Optional.of(read);
    }

    /** Returns false if the row's value equals no other. */
    private static boolean restrict(Wire.Read.Builder read, Column column, Row row, int position) {
        List<Integer> hashes = row.hashes(position);
        if (hashes != null) {
            read.addEqualities(TableUse.equality(column.nameHash(), hashes));
        }
        return hashes == null || !hashes.isEmpty();
    }

    private static Row rowOf(Table table, RowImage image) {
        return position -> {
            int hash = table.column(position).hasher().ofImage(image.value(position));
            return hash == ValueHasher.UNKNOWN ? null : hash == ValueHasher.NULL ? List.of() : List.of(hash);
        };
    }

    private Wire.Read.Builder read(Table table) {
        return Wire.Read.newBuilder().setTable(known.names().read(table));
    }
}
