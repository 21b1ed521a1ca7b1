package dev.tenon.server.internal.core;

import dev.tenon.proto.internal.ReadMatcher;
import dev.tenon.proto.internal.Wire;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** The changes that are neither committed nor undone yet. */
final class VisibleWrites {
    /** A transaction's change that a read may have seen. */
    record Met(LiveTransaction writer, Wire.TableName table) {}

    /** Sorted, so that every member finds the same change first. */
    private final Map<String, TableWriters> byTableName = new TreeMap<>();

    /** A transaction's branches must be added in the order of their registration. */
    void add(LiveBranch branch) {
        for (Wire.TableChanges changes : branch.changes()) {
            byTableName
                    .computeIfAbsent(changes.getTable().getTable(), TableWriters::new)
                    .add(branch);
        }
    }

    void remove(LiveBranch branch) {
        for (Wire.TableChanges changes : branch.changes()) {
            byTableName.computeIfPresent(changes.getTable().getTable(), (name, writers) -> {
                writers.remove(branch);
                return writers.isEmpty() ? null : writers;
            });
        }
    }

    /** One change for each writer that passes the test and that the read meets. */
    List<Met> find(ReadMatcher read, Predicate<LiveTransaction> matters) {
        List<Met> found = new ArrayList<>();
        for (TableWriters writers : read.candidates(byTableName)) {
            for (Set<LiveBranch> branches : writers.candidates(read.equalities())) {
                LiveTransaction writer = branches.iterator().next().transaction();
                Wire.TableName table = matters.test(writer) ? firstMet(read, branches) : null;
                if (table != null) {
                    found.add(new Met(writer, table));
                }
            }
        }
        return found;
    }

    private static Wire.@Nullable TableName firstMet(ReadMatcher read, Set<LiveBranch> branches) {
        for (LiveBranch branch : branches) {
            for (Wire.TableChanges changes : branch.changes()) {
                if (read.meets(changes)) {
                    return changes.getTable();
                }
            }
        }
        return null;
    }
}
