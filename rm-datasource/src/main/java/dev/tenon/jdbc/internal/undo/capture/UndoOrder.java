package dev.tenon.jdbc.internal.undo.capture;

import com.google.protobuf.ByteString;
import dev.tenon.jdbc.internal.schema.Column;
import dev.tenon.jdbc.internal.schema.ForeignKey;
import dev.tenon.jdbc.internal.schema.ForeignKey.Action;
import dev.tenon.jdbc.internal.schema.RowChange;
import dev.tenon.jdbc.internal.schema.RowImage;
import dev.tenon.jdbc.internal.schema.Table;
import dev.tenon.jdbc.internal.schema.TableKey;
import dev.tenon.jdbc.internal.schema.UndoStep;
import dev.tenon.jdbc.internal.sql.StatementRefusedException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Orders one statement's changes so that undoing them breaks no constraint: a unique value is freed before it is given
 * back, a parent returns before its children, and children leave before their parent.
 */
final class UndoOrder {
    private record Value(String lockName, String text) {}

    private record Kind(Table table, boolean wasThere, boolean isThere) {}

    private static final class Node {
        final RowChange change;
        final List<Node> followers = new ArrayList<>();
        int waitsFor;

        Node(RowChange change) {
            this.change = change;
        }
    }

    private final boolean checksAtStatementEnd;
    private final List<Node> nodes;
    private final List<UndoStep.Group> groups = new ArrayList<>();

    private UndoOrder(List<RowChange> changes, boolean checksAtStatementEnd) {
        this.checksAtStatementEnd = checksAtStatementEnd;
        nodes = changes.stream().map(Node::new).toList();
    }

    /** The steps that undo these changes. Rows that are as they were are left out. */
    static List<UndoStep> of(List<RowChange> all, boolean checksAtStatementEnd) throws StatementRefusedException {
        List<RowChange> changes = all.stream().filter(RowChange::differs).toList();
        if (changes.isEmpty()) {
            return List.of();
        }
        if (changes.size() == 1 && changes.get(0).before() != null) {
            return List.of(unordered(changes));
        }
        UndoOrder order = new UndoOrder(changes, checksAtStatementEnd);
        List<RowChange> cycle = order.sort();
        if (!cycle.isEmpty()) {
            return withCyclesBroken(changes, cycle, checksAtStatementEnd);
        }
        UndoStep.Group last = order.groups.get(order.groups.size() - 1);
        if (last.together() && last.changes().get(0).after() == null) {
            try {
                // H2 checks the references of an INSERT row by row.
                return withCyclesBroken(changes, last.changes(), false);
            } catch (StatementRefusedException noNullWillDo) {
                return List.of(new UndoStep(order.groups));
            }
        }
        return List.of(new UndoStep(order.groups));
    }

    /** Breaks cycles with NULLs: a first step clears the references, and a last one sets them after the rows are back. */
    private static List<UndoStep> withCyclesBroken(
            List<RowChange> changes, List<RowChange> cycle, boolean checksAtStatementEnd)
            throws StatementRefusedException {
        Set<RowChange> inCycle = Collections.newSetFromMap(new IdentityHashMap<>());
        inCycle.addAll(cycle);
        List<RowChange> first = new ArrayList<>();
        List<RowChange> middle = new ArrayList<>();
        List<RowChange> last = new ArrayList<>();
        for (RowChange change : changes) {
            Table table = change.table();
            RowImage before = change.before();
            RowImage after = change.after();
            if (inCycle.contains(change) && after != null) {
                RowImage cleared = withNullReferences(change, after);
                first.add(new RowChange(table, cleared, after));
                after = cleared;
            }
            if (inCycle.contains(change) && before != null) {
                RowImage cleared = withNullReferences(change, before);
                last.add(new RowChange(table, before, cleared));
                before = cleared;
            }
            middle.add(new RowChange(table, before, after, change.followsParent()));
        }
        UndoOrder order = new UndoOrder(middle, checksAtStatementEnd);
        if (!order.sort().isEmpty()) {
            throw cycle.get(0)
                    .table()
                    .writeRefused(
                            "its rows depend on each other in a circle, through foreign keys or unique values",
                            "Split it into statements that break the circle first.");
        }
        return List.of(unordered(first), new UndoStep(order.groups), unordered(last));
    }

    private static RowImage withNullReferences(RowChange change, RowImage row) {
        Table table = change.table();
        List<Integer> columns = new ArrayList<>();
        table.parents().forEach(link -> columns.addAll(link.key().columns()));
        if (change.isUpdate()) {
            table.uniques().forEach(key -> columns.addAll(key.columns()));
        }
        table.children().forEach(link -> columns.removeAll(link.key().columns()));
        Map<Integer, @Nullable ByteString> nulls = new HashMap<>();
        for (int column : columns) {
            Column definition = table.column(column);
            if (change.changed(column)
                    && definition.is(Column.Trait.NULLABLE)
                    && !definition.is(Column.Trait.GENERATED)) {
                nulls.put(column, null);
            }
        }
        return row.with(nulls);
    }

    private static UndoStep unordered(List<RowChange> changes) {
        return new UndoStep(grouped(changes.stream().filter(RowChange::differs).toList(), false));
    }

    /** A topological sort, by Kahn's algorithm. Fills the groups, and returns the changes that a cycle holds up. */
    private List<RowChange> sort() {
        link();
        List<Node> wave = nodes.stream().filter(node -> node.waitsFor == 0).toList();
        while (!wave.isEmpty()) {
            groups.addAll(grouped(wave.stream().map(node -> node.change).toList(), false));
            List<Node> next = new ArrayList<>();
            for (Node node : wave) {
                for (Node follower : node.followers) {
                    if (--follower.waitsFor == 0) {
                        next.add(follower);
                    }
                }
            }
            wave = next;
        }
        List<RowChange> cycle = nodes.stream()
                .filter(node -> node.waitsFor > 0)
                .map(node -> node.change)
                .toList();
        List<UndoStep.Group> asOne = grouped(cycle, true);
        if (checksAtStatementEnd && asOne.size() == 1) {
            groups.addAll(asOne);
            return List.of();
        }
        return cycle;
    }

    private void link() {
        Map<Value, Node> taken = new HashMap<>();
        Map<Value, Node> given = new HashMap<>();
        for (Node node : nodes) {
            for (TableKey key : node.change.table().exclusiveKeys()) {
                put(taken, value(key, node.change.after(), node.change.before()), node);
                put(given, value(key, node.change.before(), node.change.after()), node);
            }
        }
        given.forEach((value, giver) -> precede(taken.get(value), giver));
        for (Node node : nodes) {
            RowChange change = node.change;
            for (Table.Link link : change.table().parents()) {
                ForeignKey foreignKey = link.foreignKey();
                if (foreignKey.isCheckedAtCommit()) {
                    continue;
                }
                precede(given.get(value(link.key(), change.before(), change.after())), node);
                Node parent = taken.get(value(link.key(), change.after(), change.before()));
                // A row with no key is deleted and inserted, so it cannot wait to follow its parent.
                boolean follows = foreignKey.onUpdate() == Action.CASCADE
                        && change.table().hasKey();
                if (parent == null || (parent.change.isUpdate() && follows)) {
                    continue;
                }
                if (!parent.equals(node)) {
                    precede(node, parent);
                } else if (!checksAtStatementEnd && foreignKey.onDelete() == Action.NONE) {
                    // InnoDB will not delete a row that refers to itself.
                    node.waitsFor++;
                }
            }
        }
    }

    /** The value that one image has and the other has not. */
    private static @Nullable Value value(TableKey key, @Nullable RowImage row, @Nullable RowImage other) {
        String text = key.lockValue(row);
        return text == null || text.equals(key.lockValue(other)) ? null : new Value(key.lockName(), text);
    }

    private static void put(Map<Value, Node> holders, @Nullable Value value, Node node) {
        if (value != null) {
            holders.put(value, node);
        }
    }

    private static void precede(@Nullable Node earlier, Node later) {
        if (earlier != null && !earlier.equals(later)) {
            earlier.followers.add(later);
            later.waitsFor++;
        }
    }

    private static List<UndoStep.Group> grouped(List<RowChange> changes, boolean together) {
        Map<Kind, UndoStep.Group> groups = new LinkedHashMap<>();
        for (RowChange change : changes) {
            groups.computeIfAbsent(
                            new Kind(change.table(), change.before() != null, change.after() != null),
                            kind -> new UndoStep.Group(kind.table, new ArrayList<>(), together, false))
                    .changes()
                    .add(change);
        }
        return List.copyOf(groups.values());
    }
}
